import asyncio
import gc
import json
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from nearbit.engine.duplicates.skipping import SkipRule
from nearbit.engine.editing import delete
from nearbit.engine.index import Index
from nearbit.engine.intake import validate_document
from nearbit.results import Copy
from tests.support.catalogs import in_event_loop, loaded
from tests.support.copies import passage, reworded
from tests.support.servers import failure

TEXT, OTHER = passage(0), passage(1)
NEAR = reworded(TEXT, 4)  # similarity 0.875
FAR = reworded(TEXT, 15)  # 0.6


def skipping(collection, documents, threshold=0.8, **options):
    if isinstance(documents, dict):
        documents = [{"id": id, "text": text} for id, text in documents.items()]
    params = {"skip_duplicates": threshold, **options}
    return collection.call("POST", "/documents", params=params, json={"documents": documents})


def skipped(*arguments, **options):
    return {each["id"]: each["duplicate_of"] for each in skipping(*arguments, **options)["duplicates"]}


def texts_in(collection):
    return {document["id"]: document["text"] for document in collection.documents()}


def groups(collection, **body):
    found = collection.post("duplicates", **body)["groups"]
    return {group["id"]: [copy["id"] for copy in group["duplicates"]] for group in found}


def in_team(team, id, text=TEXT):
    return {"id": id, "text": text, "metadata": {"org": {"team": team}}}


def until(year, id, text=TEXT):
    return {"id": id, "text": text, "expires_at": f"{year}-01-01"}


class TestSkipping:
    def test_a_copy_is_left_out_and_names_its_original(self, collection):
        collection.add({"a": TEXT, "twin": TEXT})
        sent = [{"text": 5}, {"id": "b", "text": NEAR}, {"id": "c", "text": FAR}, {"id": "d", "text": FAR.upper()}]
        result = skipping(collection, sent)
        assert [result[count] for count in ("added", "updated", "skipped", "failed")] == [1, 0, 2, 1]
        assert result["ids"] == [None, "b", "c", "d"]
        assert result["duplicates"] == [
            {"index": 1, "id": "b", "duplicate_of": "a", "similarity": 0.875},
            {"index": 3, "id": "d", "duplicate_of": "c", "similarity": 1},
        ]
        assert [*texts_in(collection)] == ["a", "twin", "c"]

    def test_each_request_has_its_own_threshold(self, collection):
        collection.add({"a": TEXT})
        assert skipped(collection, {"near": NEAR}, 0.875) == {"near": "a"}
        assert skipped(collection, {"far": FAR}, 0.5) == {"far": "a"}
        assert skipped(collection, {"near": NEAR}, 0.9) == {}

    def test_a_skipped_document_is_nobodys_original(self, collection):
        collection.add({"a": TEXT})
        assert skipped(collection, {"b": NEAR, "c": f"{passage(2, 8)} {NEAR}"}) == {"b": "a"}

    def test_a_replacement_is_always_stored(self, collection):
        collection.add({"a": TEXT, "b": OTHER})
        result = skipping(collection, {"a": TEXT, "b": NEAR})
        assert (result["updated"], result["skipped"]) == (2, 0)
        assert skipped(collection, [{"id": "c", "text": OTHER}, {"id": "c", "text": TEXT}]) == {}
        assert texts_in(collection) == {"a": TEXT, "b": NEAR, "c": TEXT}

    def test_a_text_that_is_being_replaced_is_no_original(self, collection):
        collection.add({"a": TEXT})
        assert skipped(collection, {"b": TEXT, "c": OTHER, "a": OTHER}) == {"c": "a"}
        assert texts_in(collection) == {"b": TEXT, "a": OTHER}

    def test_sending_again_changes_nothing(self, collection):
        sent = [{"text": text} for text in (TEXT, NEAR, NEAR, TEXT, "", "?!")]
        first, second = skipping(collection, sent), skipping(collection, sent)
        assert first["duplicates"] == second["duplicates"]
        assert [each["index"] for each in first["duplicates"]] == [1, 2]
        assert sorted(texts_in(collection).values()) == ["", "?!", TEXT]

    def test_deleted_and_expired_documents_are_no_originals(self, collection, second_service):
        skipping(collection, [{"id": "a", "text": TEXT}, {"id": "b", "text": OTHER, "ttl": 0.2}])
        second_service.collection(collection.name).call("DELETE", "/documents/a")
        time.sleep(0.2)
        assert skipped(collection, {"c": TEXT, "d": OTHER}) == {}

    def test_a_document_that_arrives_expired_is_no_original(self, collection):
        sent = [{"id": "a", "text": TEXT, "expires_at": "2020-01-01T00:00:00Z"}, {"id": "b", "text": TEXT}]
        assert "b" not in skipped(collection, sent)
        assert texts_in(collection) == {"b": TEXT}

    def test_a_document_is_not_skipped_for_a_stored_copy_that_it_would_outlive(self, collection):
        collection.add([until(2090, "a")])
        assert skipped(collection, [until(2080, "sooner"), until(2090, "with")]) == {"sooner": "a", "with": "a"}
        assert skipped(collection, [until(2095, "later")]) == {}
        assert skipped(collection, [until(2092, "between")]) == {"between": "later"}
        assert skipped(collection, {"forever": NEAR}) == {}
        assert skipped(collection, [until(2099, "last")]) == {"last": "forever"}

    def test_a_lasting_copy_is_found_behind_many_that_expire(self, collection):
        collection.add([*(until(2090, f"brief{n}") for n in range(40)), {"id": "lasting", "text": TEXT}])
        sent = [{"id": "other", "text": OTHER}, {"id": "b", "text": TEXT}, until(2095, "c")]
        assert skipped(collection, sent) == {"b": "lasting", "c": "lasting"}

    def test_of_copies_sent_together_the_one_that_lasts_longest_is_stored(self, collection):
        sent = [until(2090, "a"), {"id": "b", "text": TEXT}, until(2095, "c")]
        sent += [{"id": id, "text": OTHER, "ttl": 600} for id in "de"]
        assert skipped(collection, sent) == {"a": "b", "c": "b", "e": "d"}

    def test_a_replacement_is_no_original_for_a_copy_that_would_outlive_it(self, collection):
        collection.add({"a": "old", "x": "older"})
        sent = [until(2090, "a"), {"id": "b", "text": TEXT}, {"id": "c", "text": TEXT}]
        sent += [until(2090, "x", OTHER), until(2080, "y", OTHER)]
        assert skipped(collection, sent) == {"c": "b", "y": "x"}
        assert [*texts_in(collection)] == ["a", "b", "x"]

    def test_scope(self, collection):
        unlabelled = [{"id": id, "text": TEXT} for id in ("none", "none again")]
        first = [in_team(1, "one"), in_team(True, "true"), in_team("1", "text"), in_team(1.0, "float"), *unlabelled]
        assert skipped(collection, first, duplicate_scope="org.team") == {"float": "one"}
        second = [in_team("1", "x", NEAR), in_team("new", "y"), {"id": "z", "text": TEXT}]
        assert skipped(collection, second, duplicate_scope="org.team") == {"x": "text"}
        assert skipped(collection, [in_team("newer", "w")]) == {"w": "one"}

    def test_scope_follows_a_patch(self, collection, second_service):
        collection.create(auto_fit=False).add([in_team("old", "a")])
        assert skipped(collection, [in_team("old", "b")], duplicate_scope="org.team") == {"b": "a"}
        for team in range(80):  # more often than the table has room for
            collection.call("PATCH", "/documents/a", json={"metadata": {"org": {"team": team}}})
            assert skipped(collection, [in_team(team, "b")], duplicate_scope="org.team") == {"b": "a"}
        second_service.collection(collection.name).call(
            "PATCH", "/documents/a", json={"metadata": {"org": {"team": "new"}}}
        )
        assert skipped(collection, [in_team(79, "b"), in_team("new", "c")], duplicate_scope="org.team") == {"c": "a"}

    def test_a_stream_is_checked_across_its_commits(self, collection):
        lines = "\n".join(json.dumps({"id": n, "text": f"row {n % 1200}"}) for n in range(2500))
        headers = {"content-type": "application/x-ndjson"}
        result = collection.call("POST", "/documents?skip_duplicates=0.8", content=lines, headers=headers)
        pairs = [(each["index"], each["duplicate_of"]) for each in result["duplicates"]]
        assert pairs == [(n, str(n % 1200)) for n in range(1200, 2500)]

    def test_racing_writers_store_each_text_once(self, collection, second_service):
        workers = collection.create(), second_service.collection(collection.name)

        def send(n):
            if n % 8 == 7:  # plain writes go on among the others
                return workers[0].add({f"plain{n}": "plain"})
            return skipping(workers[n % 2], {f"d{n}": reworded(passage(n // 8), 1, f"n{n}")})

        with ThreadPoolExecutor(8) as pool:
            results = [*pool.map(send, range(96))]
        for first in range(0, 96, 8):
            (winner,) = (result["ids"][0] for result in results[first : first + 7] if result["added"])
            named = [each["duplicate_of"] for result in results[first : first + 8] for each in result["duplicates"]]
            assert named == [winner] * 6
        assert collection.info()["documents"] == 24

    @pytest.mark.parametrize(
        ("query", "named"),
        [
            ("skip_duplicates=0.4", "0.5"),
            ("skip_duplicates=true", "number"),
            ("skip_duplicates=nan", "skip_duplicates"),
            ("duplicate_scope=team", "goes with skip_duplicates"),
        ],
    )
    def test_bad_options_store_nothing(self, collection, query, named):
        status, _, message = failure(
            collection.request("POST", f"/documents?{query}", json={"documents": [{"text": "a"}]})
        )
        assert (status, named in message, collection.request("GET").status_code) == (422, True, 404)


@in_event_loop
async def test_a_write_is_judged_again_when_another_got_in_first(service, collection):
    collection.create(auto_fit=False)
    async with loaded(service.store, collection.name) as behind:
        collection.add({"a": TEXT})
        sent = {"b": NEAR, "c": OTHER, "d": OTHER}
        arrivals = [validate_document({"id": id, "text": text}, behind.config) for id, text in sent.items()]
        fates = await asyncio.gather(*(behind.adder.add([arrival], SkipRule(0.8, None)) for arrival in arrivals))
    assert fates == [[Copy("a", 0.875)], [True], [Copy("c", 1)]]


@in_event_loop
async def test_deleted_documents_give_their_memory_back(service, collection):
    collection.create(auto_fit=False).add({str(n): passage(n) for n in range(200)})
    async with loaded(service.store, collection.name) as local:
        await local.fingerprints.prepare(None, 0.8)
        async with local.fingerprints.current() as known:
            last, old = known.rows[190:].tolist(), weakref.ref(known)
        del known
        await delete(local.writer, range(190), Index.rows_numbered)
        await local.replica.serving.compact()
        await local.fingerprints.tidy()
        gc.collect()
        assert old() is None
        async with local.fingerprints.current() as known:
            assert known.rows.tolist() == last


def test_a_stream_of_failures_is_cut_short(collection):
    lines = b'{"text": "kept"}\n' + b"0\n" * 100_001
    response = collection.request("POST", "/documents", content=lines, headers={"content-type": "application/x-ndjson"})
    status, _, message = failure(response)
    assert (status, "NEARBIT_MAX_BATCH" in message, "Line 2: A document is an object" in message) == (422, True, True)
    assert [*texts_in(collection).values()] == ["kept"]


class TestFinding:
    def test_groups(self, collection):
        assert groups(collection.create()) == {}
        order = "Thank you for your purchase, we have now shipped order"
        collection.add({"y1": "yes", "no": "no", "a": TEXT, "b": NEAR, "y2": "yes", "c": TEXT, "far": FAR})
        collection.add({"o1": f"{order} 10041", "o2": f"{order} 10042", "blank1": "", "blank2": ""})
        assert collection.post("duplicates") == {
            "groups": [
                {"id": "y1", "duplicates": [{"id": "y2", "similarity": 1}]},
                {"id": "a", "duplicates": [{"id": "b", "similarity": 0.875}, {"id": "c", "similarity": 1}]},
            ]
        }
        assert groups(collection, threshold=0.5) == {"y1": ["y2"], "a": ["b", "c", "far"]}

    def test_one_text_or_id(self, collection):
        collection.add({"near": NEAR, "a": TEXT, "far": FAR, "other": OTHER, "blank": ""})
        assert collection.post("duplicates", text=TEXT) == {
            "hits": [{"id": "a", "similarity": 1}, {"id": "near", "similarity": 0.875}]
        }
        assert collection.hit_ids("duplicates", id="a", threshold=0.6) == ["near", "far"]
        assert collection.post("duplicates", text="") == collection.post("duplicates", id="blank") == {"hits": []}

    def test_a_filter_comes_first_even_in_a_crowd(self, collection):
        collection.add([in_team(n // 1100, str(n), reworded(TEXT, 1, f"n{n}")) for n in range(1103)])
        assert len(collection.hit_ids("duplicates", text=TEXT)) == 1103
        assert collection.hit_ids("duplicates", id="0", filter={"org.team": 1}) == ["1100", "1101", "1102"]
        assert groups(collection, filter={"org.team": 1}) == {"1100": ["1101", "1102"]}

    def test_answers_survive_refits_and_compaction(self, collection):
        collection.add({str(n): passage(n) for n in range(300)})
        assert collection.hit_ids("duplicates", text=passage(299)) == ["299"]
        collection.post("delete", ids=[*range(250)])
        collection.add({"late": passage(299)})
        collection.fit()
        assert collection.hit_ids("duplicates", text=passage(299)) == ["299", "late"]
        assert skipped(collection, {"x": passage(250), "y": passage(249)}) == {"x": "250"}

    def test_a_collection_made_anew_starts_afresh(self, collection, second_service):
        other = second_service.collection(collection.name)
        collection.add({"a": TEXT})
        assert other.hit_ids("duplicates", text=TEXT) == ["a"]
        collection.call("DELETE")
        collection.add({"b": OTHER})
        assert (other.hit_ids("duplicates", text=TEXT), other.hit_ids("duplicates", text=OTHER)) == ([], ["b"])

    def test_refusals(self, collection):
        assert collection.refusal("duplicates")[:2] == (404, "collection_not_found")
        collection.add({"a": TEXT})
        assert collection.refusal("duplicates", id="b")[:2] == (404, "document_not_found")
        assert collection.refusal("duplicates", id="a", text=TEXT)[2] == "give text or id, not both."
        assert collection.refusal("duplicates", threshold=0.3)[0] == 422


class TestDistinct:
    QUERY = "printer jams"

    @pytest.fixture
    def stories(self, collection):
        """Twelve stories in 25 versions each."""
        collection.create(auto_fit=False).add(
            [
                in_team(version % 2, f"{story}/{version}", f"{self.QUERY} {passage(story, 60 + 9 * story)} v{version}")
                for story in range(12)
                for version in range(25)
            ]
        )
        return collection

    @staticmethod
    def told(ids):
        return [int(id.split("/")[0]) for id in ids]

    def test_hits_are_the_best_of_each_story_and_fill_k(self, stories):
        best = {}
        for hit in stories.post("search", text=self.QUERY, k=300, explain=True)["hits"]:
            best.setdefault(*self.told([hit["id"]]), hit)
        assert len(set(self.told(stories.hit_ids(text=self.QUERY)))) < 10
        assert stories.post("search", text=self.QUERY, distinct=0.8, explain=True)["hits"] == [*best.values()][:10]
        assert len(stories.hit_ids(text=self.QUERY, distinct=0.8, k=50)) == 12
        assert len(stories.hit_ids(text=self.QUERY, distinct=1, k=50)) == 50
        least = [*best.values()][2]["score"]
        assert len(stories.hit_ids(text=self.QUERY, distinct=0.8, min_score=least)) == 3

    def test_pages_and_filters(self, stories):
        asked = {"text": self.QUERY, "distinct": 0.8, "filter": {"org.team": 1}}
        paged = [id for offset in range(0, 20, 5) for id in stories.hit_ids(k=5, offset=offset, **asked)]
        assert paged == stories.hit_ids(k=20, offset=0, **asked)
        assert sorted(self.told(paged)) == [*range(12)]
        assert all(int(id.split("/")[1]) % 2 for id in paged)

    def test_copies_of_the_query_are_left_out(self, stories):
        def missing(**body):
            return set(range(12)) - set(self.told(stories.hit_ids(k=12, distinct=0.8, **body)))

        first = f"{self.QUERY} {passage(0, 60)}"
        assert missing(text=first) == {0}
        assert missing(id="3/7") == {3}
        assert missing(like=[{"id": "3/7"}, {"text": first}], unlike=[{"id": "5/0"}]) == {0, 3}
        assert stories.hit_ids(text="zzqxv", distinct=0.8) == []
