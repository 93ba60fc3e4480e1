"""The server's settings. Each is also the variable NEARBIT_<NAME>; docs/configuration.md lists them all."""

from pathlib import Path

from pydantic import Field, PositiveInt, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from nearbit.errors import LimitExceeded

MIB = 1 << 20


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

    quiet_seconds: float = Field(2, gt=0)
    lease_seconds: float = Field(10, gt=0)

    max_body_bytes: PositiveInt = 64 * MIB
    max_text_bytes: PositiveInt = 16 * MIB
    max_metadata_bytes: PositiveInt = MIB
    max_depth: int = Field(32, ge=1, le=100)
    max_batch: PositiveInt = 100_000
    max_stream_documents: PositiveInt = 5_000_000
    max_queries: PositiveInt = 1_000
    max_k: PositiveInt = 10_000
    max_filter_terms: PositiveInt = 100_000
    max_sketch_size: PositiveInt = 65_536
    max_vector_width: PositiveInt = 65_536
    max_sketch_values: PositiveInt = 25_000_000
    sketch_cache_bytes: PositiveInt = 128 * MIB

    @property
    def store_location(self) -> str:
        return self.redis_url.get_secret_value() if self.redis_url else str(self.data.resolve())

    def require(self, limit: str, amount: int, subject: str) -> None:
        """Refuse an `amount` past the setting named `limit`."""
        if amount > getattr(self, limit):
            raise LimitExceeded(f"{subject} is {amount}, over the limit of {self.describe(limit)}.")

    def describe(self, limit: str) -> str:
        return f"{getattr(self, limit)} (NEARBIT_{limit.upper()})"
