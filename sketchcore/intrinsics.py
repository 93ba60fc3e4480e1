"""Machine operations that numba does not offer. All of nearbit's LLVM is in this file."""

from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 512
"""The bits in a vector, which is also one cache line. LLVM splits it on CPUs whose registers are narrower."""

FEW_DIGITS, MANY_DIGITS = 8, 11
"""The lengths of starting value for which `count_lanes` is compiled."""

STEP = 16
"""`count_lanes` adds this many planes at a time."""

_TILES_AHEAD = 3

_I32, _I64 = ir.IntType(32), ir.IntType(64)
_VECTOR = ir.VectorType(_I32, LANES // 32)
_BYTES, _FIRSTS = ir.VectorType(ir.IntType(8), 64), ir.VectorType(_I32, 64)(None)


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def _prefetch(builder: Any, address: Any) -> None:
    to_read, in_every_cache, as_data = _I32(0), _I32(3), _I32(1)
    address = builder.bitcast(address, cgutils.voidptr_t)
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, to_read, in_every_cache, as_data)


@intrinsic  # type: ignore[untyped-decorator]
def popcount(_: Any, word: Any) -> Any:
    """`popcount(word)`: the number of set bits, as an int64."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.uint64), emit


@intrinsic  # type: ignore[untyped-decorator]
def lowest_bit(_: Any, word: Any) -> Any:
    """`lowest_bit(word)`: the position of the lowest set bit, or 64 if there is none."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.false_bit)

    return types.int64(types.uint64), emit


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """`prefetch(array, index)`: hint that `array.flat[index]` of a contiguous array will be read. Any index is safe."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        _prefetch(builder, builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]]))

    return types.void(array, types.intp), emit


def _load_bytes(context: Any, builder: Any, signature: Any, args: Any, kind: Any) -> Any:
    address = builder.gep(context.make_array(signature.args[0])(context, builder, args[0]).data, [args[1]])
    return builder.load(builder.bitcast(address, kind.as_pointer()), align=1)


@intrinsic  # type: ignore[untyped-decorator]
def eight_bytes(_: Any, array: Any, start: Any) -> Any:
    """`eight_bytes(array, start)`: the bytes from `start` on, as one little-endian number. They must all exist."""
    return types.uint64(array, types.uint64), partial(_load_bytes, kind=_I64)


@intrinsic  # type: ignore[untyped-decorator]
def bytes_below(_: Any, array: Any, start: Any, limit: Any) -> Any:
    """`bytes_below(array, start, limit)`: a bit for each of the 64 bytes from `start` on that is below `limit`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        limits = builder.shuffle_vector(builder.insert_element(_BYTES(None), args[2], _I32(0)), _BYTES(None), _FIRSTS)
        below = builder.icmp_unsigned("<", _load_bytes(context, builder, signature, args, _BYTES), limits)
        return builder.bitcast(below, _I64)

    return types.uint64(array, types.uint64, types.uint8), emit


class _Vectors:
    """Emits arithmetic on 512 numbers at once. A number is a list of vectors, one per binary digit, lowest first."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.builder = builder
        self.has_ternary_logic = "+avx512f" in context.codegen().magic_tuple()[2].split(",")

    def load(self, address: Any) -> Any:
        return self.builder.load(self.builder.bitcast(address, _VECTOR.as_pointer()), align=1)

    def store(self, vector: Any, address: Any) -> None:
        self.builder.store(vector, self.builder.bitcast(address, _VECTOR.as_pointer()), align=1)

    def nonzero_words(self, vector: Any) -> Any:
        """An integer with a bit for each 64-bit word of `vector` that is not zero."""
        words = self.builder.bitcast(vector, ir.VectorType(_I64, LANES // 64))
        flags = self.builder.icmp_unsigned("!=", words, words.type(None))
        return self.builder.zext(self.builder.bitcast(flags, ir.IntType(LANES // 64)), _I64)

    def broadcast(self, value: Any) -> Any:
        return self.builder.shuffle_vector(
            self.builder.insert_element(_VECTOR(None), value, _I32(0)), *[_VECTOR(None)] * 2
        )

    def full_adder(self, x: Any, y: Any, z: Any) -> tuple[Any, Any]:
        """The sum and the carry of three bits."""
        builder = self.builder
        if self.has_ternary_logic:  # two instructions, where LLVM by itself finds four
            name = "llvm.x86.avx512.pternlog.d.512"
            odd, majority = (_call(builder, name, _VECTOR, x, y, z, _I32(truths)) for truths in (0x96, 0xE8))
            return odd, majority
        differ = builder.xor(x, y)
        return builder.xor(differ, z), builder.or_(builder.and_(x, y), builder.and_(differ, z))

    def add(self, digits: list[Any], bits: list[Any]) -> None:
        """Add single `bits` to the number in the variables `digits`, through a tree of carry-save adders."""
        for digit in digits:
            column, bits = [*bits, self.builder.load(digit)], []
            while len(column) > 1:
                total, carry = self.full_adder(*[*column, _VECTOR(None)][:3])
                column = [*column[3:], total]
                bits.append(carry)
            self.builder.store(column[0], digit)


class _Tile(_Vectors):
    """Emits the steps of `count_lanes`."""

    def __init__(self, context: Any, builder: Any, planes: Any, tile: Any, picks: Any, query: Any) -> None:
        super().__init__(context, builder)
        self._query, self._start = query, builder.mul(tile, _I64(LANES // 8))
        self._first_plane, self._stride = builder.gep(planes.data, [self._start]), self._width(planes)
        self._picks = picks

    def score(self, length: int) -> list[Any]:
        builder = self.builder
        initial = [*(self._plane(_I64(1 + digit)) for digit in range(length)), _VECTOR(None)]
        digits = [cgutils.alloca_once_value(builder, digit) for digit in initial]
        with cgutils.for_range_slice(builder, _I64(1 + length), self._pick(_I64(0)), _I64(STEP)) as (position, _):
            self.add(digits[1:], [self._plane(builder.add(position, _I64(step))) for step in range(STEP)])
        return [builder.load(digit) for digit in digits]

    def passing(self, score: list[Any], bars: Any, eligible: Any) -> Any:
        carry = _VECTOR(-1)  # of score - bar, which is score + ~bar + 1
        for place, digit in enumerate(score):
            _, carry = self.full_adder(carry, digit, self.broadcast(self._entry(bars, _I64(place))))
        passing = self.builder.xor(carry, self.broadcast(self._entry(bars, _I64(len(score)))))
        return self.builder.and_(passing, self.load(self.builder.gep(eligible.data, [self._start])))

    def _width(self, matrix: Any) -> Any:
        return self.builder.extract_value(matrix.shape, 1)

    def _entry(self, matrix: Any, column: Any) -> Any:
        row = self.builder.gep(matrix.data, [self.builder.mul(self._query, self._width(matrix))])
        return self.builder.load(self.builder.gep(row, [column]))

    def _pick(self, position: Any) -> Any:
        return self.builder.zext(self._entry(self._picks, position), _I64)

    def _plane(self, position: Any) -> Any:
        address = self.builder.gep(self._first_plane, [self.builder.mul(self._pick(position), self._stride)])
        # The hardware's own prefetcher cannot follow this many streams.
        _prefetch(self.builder, self.builder.gep(address, [_I64(_TILES_AHEAD * LANES // 8)]))
        return self.load(address)


@intrinsic  # type: ignore[untyped-decorator]
def count_lanes(
    _: Any, planes: Any, eligible: Any, tile: Any, digits: Any, picks: Any, bars: Any, query: Any, out: Any
) -> Any:
    """A popcount down the columns of one tile of a bit matrix, and a comparison. Arrays must be contiguous.

    `planes` is the matrix as bytes, and `tile` the number of a run of 512 columns, or lanes. `picks[query]` (uint16)
    holds where its list ends, then plane numbers. A lane's score is the number whose binary digits are in the first
    `digits` of these planes, plus twice its set bits in the others, which are read in whole `STEP`s.

    A lane passes if its bit in `eligible` is set and its score is at least the bar. `bars[query]` (int32) holds the
    bar's `digits + 1` digits, as -1 for 0 and 0 for 1, and then 0, or -1 to pass the scores below the bar instead.

    `out` receives the lanes that pass, as 64-bit words. The result has a bit for each of these words that is not zero.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        planes, eligible, tile, digits, picks, bars, query, out = (
            context.make_array(kind)(context, builder, arg) if isinstance(kind, types.Array) else arg
            for kind, arg in zip(signature.args, args, strict=True)
        )
        emitter, result = _Tile(context, builder, planes, tile, picks, query), cgutils.alloca_once(builder, _I64)
        # One branch for each length keeps the digits in registers, yet all code lengths share one compiled kernel.
        with builder.if_else(builder.icmp_signed("==", digits, _I64(FEW_DIGITS))) as branches:
            for branch, length in zip(branches, (FEW_DIGITS, MANY_DIGITS), strict=True):
                with branch:
                    passing = emitter.passing(emitter.score(length), bars, eligible)
                    emitter.store(passing, out.data)
                    builder.store(emitter.nonzero_words(passing), result)
        return builder.load(result)

    return types.int64(planes, eligible, types.int64, types.int64, picks, bars, types.int64, out), emit
