"""The server's settings. Each is also the variable NEARBIT_<NAME>; docs/configuration.md lists them all."""

import re
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, SecretStr, field_validator, model_validator
from pydantic_core import PydanticUseDefault
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from nearbit.errors import LimitExceeded

MIB = 1 << 20

CommaSeparated = Annotated[tuple[str, ...], NoDecode]


class Config(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="NEARBIT_", env_ignore_empty=True, hide_input_in_errors=True)

    host: str = "127.0.0.1"
    port: int = Field(7128, ge=0, le=65535)
    data: Path = Path("nearbit-data")
    redis_url: SecretStr | None = None
    workers: PositiveInt = 1
    auto_create: bool = True

    api_key: SecretStr | None = None
    read_key: SecretStr | None = None
    allow_unauthenticated: bool = False
    allowed_hosts: CommaSeparated = ()
    cors_origins: CommaSeparated = ()

    log_format: Literal["text", "json"] = "text"
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    access_log: bool = False
    slow_request_seconds: float = Field(1, gt=0)
    metric_collections: int = Field(100, ge=0)

    max_requests: PositiveInt = 512
    max_buffered_bytes: PositiveInt = 256 * MIB
    client_timeout_seconds: float = Field(75, gt=0)
    drain_seconds: PositiveInt = 25

    quiet_seconds: float = Field(2, gt=0)
    lease_seconds: float = Field(10, gt=0)

    max_header_bytes: PositiveInt = 64 << 10
    max_body_bytes: PositiveInt = 64 * MIB
    max_json_values: PositiveInt = 3_000_000
    max_json_objects: PositiveInt = 100_000
    max_json_keys: PositiveInt = 20_000
    max_answer_bytes: PositiveInt = 128 * MIB
    max_text_bytes: PositiveInt = 16 * MIB
    max_metadata_bytes: PositiveInt = MIB
    max_depth: int = Field(32, ge=1, le=100)
    max_batch: PositiveInt = 100_000
    max_stream_documents: PositiveInt = 5_000_000
    max_queries: PositiveInt = 1_000
    max_k: PositiveInt = 10_000
    max_filter_terms: PositiveInt = 100_000
    max_filter_conditions: PositiveInt = 1_000
    max_sketch_size: PositiveInt = 65_536
    max_vector_width: PositiveInt = 65_536
    max_sketch_values: PositiveInt = 5_000_000
    max_sketch_work: PositiveInt = 250_000_000
    sketch_cache_bytes: PositiveInt = 128 * MIB

    @field_validator("port", mode="before")
    @classmethod
    def _ignore_service_link(cls, value: object) -> object:
        """Kubernetes sets NEARBIT_PORT to the address of a Service named nearbit, as Docker does for a link."""
        if isinstance(value, str) and value.startswith(("tcp://", "udp://", "sctp://")):
            raise PydanticUseDefault
        return value

    @field_validator("allowed_hosts", "cors_origins", mode="before")
    @classmethod
    def _split(cls, value: object) -> object:
        return value.lower().replace(",", " ").split() if isinstance(value, str) else value

    @field_validator("allowed_hosts")
    @classmethod
    def _are_host_names(cls, hosts: tuple[str, ...]) -> tuple[str, ...]:
        if not all(re.fullmatch(r"[a-z0-9_.-]+", host) for host in hosts):
            raise ValueError("give names without a scheme, port or wildcard, such as nearbit,search.internal")
        return hosts

    @field_validator("cors_origins")
    @classmethod
    def _are_origins(cls, origins: tuple[str, ...]) -> tuple[str, ...]:
        if not all(re.fullmatch(r"\*|[a-z][a-z0-9+.-]*://[^/*]+", origin) for origin in origins):
            raise ValueError("give origins with a scheme and no path, such as https://app.example.com")
        return origins

    @field_validator("api_key", "read_key")
    @classmethod
    def _fits_a_header(cls, key: SecretStr | None) -> SecretStr | None:
        if key is not None and not re.fullmatch(r"[!-~]+", key.get_secret_value()):
            raise ValueError("a key is printable ASCII without spaces or line breaks. Try `openssl rand -hex 32`")
        return key

    @model_validator(mode="after")
    def _is_not_open_by_accident(self) -> Self:
        if self.api_key:
            if self.read_key == self.api_key:
                raise ValueError("NEARBIT_READ_KEY must differ from NEARBIT_API_KEY, or it could write.")
        elif self.read_key:
            raise ValueError("NEARBIT_READ_KEY protects nothing by itself. Set NEARBIT_API_KEY too.")
        elif "*" in self.cors_origins:
            raise ValueError("NEARBIT_CORS_ORIGINS=* would let any web page in. Name the origins, or set a key.")
        elif not (self.allow_unauthenticated or _is_loopback(self.host)):
            raise ValueError(
                f"Anyone who can reach {self.host} could read and delete your documents. Set NEARBIT_API_KEY, "
                "or NEARBIT_ALLOW_UNAUTHENTICATED=true if something else keeps them out."
            )
        return self

    @property
    def store_location(self) -> str:
        return self.redis_url.get_secret_value() if self.redis_url else str(self.data.resolve())

    def require(self, limit: str, amount: int, subject: str) -> None:
        """Refuse an `amount` past the setting named `limit`."""
        if amount > getattr(self, limit):
            raise LimitExceeded(f"{subject} is {amount}, over the limit of {self.describe(limit)}.")

    def describe(self, limit: str) -> str:
        return f"{getattr(self, limit)} (NEARBIT_{limit.upper()})"


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
