"""Run the speed benchmarks in turn, each in a process of its own."""

import argparse
import subprocess
import sys
import time

PARTS = {
    "features": ["speed_features"],
    "http": ["speed_http"],
    "library": ["speed_library"],
    "scale": ["speed_scale"],
    "scan": ["scan"],
    "scan-avx2": ["scan", "--avx2", "--random-only"],
    "ball": ["ball"],
    "ball-real": ["ball", "--real"],
    "duplicates": ["duplicates"],
    "tensor": ["tensor_speed"],
    "restart": ["restart"],
}


def succeeds(part, opensearch):
    module, *options = PARTS[part]
    if part == "http" and opensearch:
        options += ["--opensearch", opensearch]
    arguments, start = ["-m", f"benchmarks.{module}", *options], time.perf_counter()
    print(f"## {part}\n\n`python {' '.join(arguments)}`\n", flush=True)
    status = subprocess.call([sys.executable, *arguments])
    outcome = f"Failed with status {status}" if status else "Done"
    print(f"\n{outcome} after {time.perf_counter() - start:,.0f} s.\n", flush=True)
    return not status


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=PARTS, metavar="PART", help=f"by default all: {', '.join(PARTS)}")
    parser.add_argument("--opensearch", metavar="DIR", help="the folder that holds bin/opensearch, for the part http")
    arguments = parser.parse_args()
    if failed := [part for part in arguments.parts or PARTS if not succeeds(part, arguments.opensearch)]:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
