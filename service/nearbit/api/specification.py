"""Print the OpenAPI specification: `python -m nearbit.api.specification > openapi/openapi.json`."""

import json

from nearbit.api.app import routed_app


def specification() -> str:
    return json.dumps(routed_app().openapi(), indent=2, ensure_ascii=False) + "\n"


if __name__ == "__main__":
    print(specification(), end="")
