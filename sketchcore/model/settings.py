"""What a user chooses about a model."""

from dataclasses import dataclass
from numbers import Integral
from typing import Literal, get_args

from sketchcore.text.languages import AUTO, LANGUAGES, NO_LANGUAGE
from sketchcore.text.plain import PlainReader

Method = Literal["reflective", "lsb"]
MIN_BITS, MAX_BITS, MAX_REFLECTIONS, MAX_SEED = 32, 1024, 16, 2**32 - 1


@dataclass(frozen=True)
class ModelSettings:
    """`bits`, `seed_entries` and `reflections` are the paper's D, S and I."""

    method: Method = "reflective"
    bits: int = 128
    language: str = AUTO
    seed: int = 0
    reflections: int = 2
    seed_entries: int = 5

    def __post_init__(self) -> None:
        for name, choices in (("method", get_args(Method)), ("language", LANGUAGES)):
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} must be one of: {', '.join(choices)}")
        for name, least, most in (
            ("bits", MIN_BITS, MAX_BITS),
            ("seed", 0, MAX_SEED),
            ("reflections", 0, MAX_REFLECTIONS),
            ("seed_entries", 1, self.bits),
        ):
            value = getattr(self, name)
            if not isinstance(value, Integral) or not least <= int(value) <= most:
                raise ValueError(f"{name} must be an integer from {least} to {most}")
            object.__setattr__(self, name, int(value))  # a parameter grid may hold NumPy integers
        if self.bits % 8:
            raise ValueError("bits must be a multiple of 8")

    def plain_reader(self) -> PlainReader:
        """The paper does not stem, nor tell languages apart."""
        language = "english" if self.language == AUTO else self.language
        return PlainReader(NO_LANGUAGE if self.method == "lsb" else language, language)
