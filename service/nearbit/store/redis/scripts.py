"""The Lua scripts. Over maxmemory Redis refuses one whole, unless its flags say that it frees memory or only reads."""

from hashlib import sha1
from importlib.resources import files
from typing import Any

from nearbit.store.redis.router import Router


class Script:
    def __init__(self, *names: str, flags: str = "") -> None:
        sources = (files(__package__).joinpath("lua", f"{name}.lua").read_text("utf-8") for name in names)
        self._source = "\n".join([f"#!lua flags={flags}", *sources])
        self._digest = sha1(self._source.encode(), usedforsecurity=False).hexdigest()
        self._reads_only = flags == "no-writes"

    async def __call__(self, router: Router, keys: list[str], *arguments: Any) -> Any:
        send = router.read if self._reads_only else router.write
        return await send(keys[0], ("EVALSHA", self._digest, len(keys), *keys, *arguments), self._source)


register = Script("register")
record_drop = Script("record_drop", flags="allow-oom")
commit = Script("shared", "commit")
commit_removal = Script("shared", "commit", flags="allow-oom")
confirm = Script("shared", "confirm", flags="allow-oom")
drop = Script("shared", "drop", flags="allow-oom")
describe = Script("shared", "describe", flags="no-writes")
numbers = Script("numbers", flags="no-writes")
documents = Script("documents", flags="no-writes")
