"""Requests about a collection as a whole."""

from typing import Self

from pydantic import Field, model_validator

from nearbit.requests.base import Request, example
from sketchcore.model.settings import MAX_BITS, MAX_REFLECTIONS, MAX_SEED, MIN_BITS, Method, ModelSettings


class CollectionSettings(Request):
    model_config = example({"method": "reflective", "language": "auto"})

    method: Method = Field(ModelSettings.method, description="`lsb` is the paper's method; `reflective` finds more.")
    bits: int = Field(ModelSettings.bits, ge=MIN_BITS, le=MAX_BITS, multiple_of=8, description="The length of a code.")
    language: str = Field(ModelSettings.language, description="`auto`, a Snowball language, or `none`.")
    seed: int = Field(ModelSettings.seed, ge=0, le=MAX_SEED)
    reflections: int = Field(ModelSettings.reflections, ge=0, le=MAX_REFLECTIONS, description="The paper's I.")
    seed_entries: int = Field(ModelSettings.seed_entries, ge=1, le=MAX_BITS, description="The paper's S.")
    auto_fit: bool = Field(True, description="Refit the model as the collection changes.")

    def for_model(self) -> ModelSettings:
        return ModelSettings(**self.model_dump(exclude={"auto_fit"}))

    @model_validator(mode="after")
    def _suits_a_model(self) -> Self:
        self.for_model()
        return self


class FitOptions(Request):
    wait: bool = Field(False, description="Answer once a model of all earlier writes is serving.")
