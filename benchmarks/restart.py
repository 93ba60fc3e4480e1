"""Load all of 20 Newsgroups over HTTP into Redis, query it, kill both servers, and query it again."""

import time

from benchmarks import corpora
from benchmarks.serving import in_batches, load, ndjson, serving, wait_for_refits


def answers(collection, queries):
    hits = {route: in_batches(collection, queries, route) for route in ("search", "neighbors")}
    return collection.info(), hits, collection.post("hash", texts=[query["text"] for query in queries])


def main():
    posts = corpora.read("20ng")
    body = ndjson({"id": post["id"], "text": post["text"], "metadata": {"group": post["label"]}} for post in posts)
    queries = [{"text": post["text"]} for post in posts[::10]]
    with serving("redis") as service:
        collection, started = service.collection("posts"), time.perf_counter()
        print(f"{load(collection, body)['added']:,} posts were searchable after {time.perf_counter() - started:.1f} s.")
        wait_for_refits(collection)
        print(
            f"The model had refitted itself after {time.perf_counter() - started:.1f} s: {collection.info()['model']}"
        )
        before = answers(collection, queries)
        service.kill()
        service.redis.kill()
        service.redis.start()
        started = time.perf_counter()
        service.start()
        print(f"After kill -9 of nearbit and Redis, nearbit was ready in {time.perf_counter() - started:.1f} s.")
        assert answers(collection, queries) == before
        print(f"{len(queries):,} texts got the same codes, neighbours, hits and scores as before.")


if __name__ == "__main__":
    main()
