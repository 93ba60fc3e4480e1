"""Machine operations that numba does not offer. All of nearbit's LLVM is in this file."""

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

_I32, _I64 = ir.IntType(32), ir.IntType(64)
_VECTOR = ir.VectorType(_I32, LANES // 32)


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [index])


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


@intrinsic  # type: ignore[untyped-decorator]
def popcount(_: Any, word: Any) -> Any:
    """`popcount(word)`: the number of set bits, as an int64."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.uint64), emit


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """`prefetch(array, index)`: hint that `array.flat[index]` of a contiguous array will be read. Any index is safe."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_address(context, builder, array, *args), cgutils.voidptr_t)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _I32(0), _I32(3), _I32(1))  # read, keep, data

    return types.void(array, types.intp), emit


class _Vectors:
    """Emits arithmetic on 512 numbers at once. A number is a list of vectors, one per binary digit, lowest first."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.builder = builder
        self.has_ternary_logic = "+avx512f" in context.codegen().magic_tuple()[2].split(",")

    def at(self, address: Any) -> Any:
        return self.builder.bitcast(address, _VECTOR.as_pointer())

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


@intrinsic  # type: ignore[untyped-decorator]
def count_lanes(
    _: Any, planes: Any, eligible: Any, tile: Any, digits: Any, picks: Any, bar: Any, query: Any, out: Any
) -> Any:
    """A popcount down the columns of one tile of a bit matrix, and a comparison. True if any lane passes.

    `planes` is the matrix as bytes, and `tile` the number of a run of 512 columns, or lanes. `picks[query]` holds a
    count, then as many plane numbers. A lane's score is the number whose binary digits are in the first `digits` of
    these planes, plus twice its set bits in the others, which come in whole `STEP`s. A lane passes if its bit in
    `eligible` is set and its score at least the number whose digits `bar[query]` gives, as -1 for 0 and 0 for 1.
    If one does, `out[0]` receives the lanes that pass and `out[1:]` the scores' `digits + 1` digits.
    """
    kinds = (planes, eligible, types.intp, types.intp, picks, bar, types.intp, out)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vectors = _Vectors(context, builder)

        def array(position: int) -> Any:
            return context.make_array(kinds[position])(context, builder, args[position])

        def row(position: int) -> Any:
            width = builder.extract_value(array(position).shape, 1)
            return builder.gep(array(position).data, [builder.mul(args[6], width)])

        start, stride = builder.mul(args[2], _I64(LANES // 8)), builder.extract_value(array(0).shape, 1)
        first_plane, picked, bar_digits = builder.gep(array(0).data, [start]), row(4), row(5)

        def pick(position: Any) -> Any:
            return builder.zext(builder.load(builder.gep(picked, [position])), _I64)

        def plane(position: Any) -> Any:
            return builder.load(vectors.at(builder.gep(first_plane, [builder.mul(pick(position), stride)])), align=1)

        def count(length: int) -> None:
            initial = [*(plane(_I64(1 + digit)) for digit in range(length)), _VECTOR(None)]
            score = [cgutils.alloca_once_value(builder, digit) for digit in initial]
            with cgutils.for_range_slice(builder, _I64(1 + length), pick(_I64(0)), _I64(STEP)) as (position, _):
                vectors.add(score[1:], [plane(builder.add(position, _I64(step))) for step in range(STEP)])
            score = [builder.load(digit) for digit in score]
            passing = _VECTOR(-1)  # the carry of score - bar
            for place, digit in enumerate(score):
                inverse = vectors.broadcast(builder.load(builder.gep(bar_digits, [_I64(place)])))
                passing = vectors.full_adder(passing, digit, inverse)[1]
            passing = builder.and_(passing, builder.load(vectors.at(builder.gep(array(1).data, [start])), align=1))
            whole = builder.bitcast(passing, ir.IntType(LANES))
            with builder.if_then(builder.icmp_unsigned("!=", whole, whole.type(0)), likely=False):
                for place, vector in enumerate([passing, *score]):
                    builder.store(vector, builder.gep(vectors.at(array(7).data), [_I64(place)]), align=1)
                builder.store(cgutils.true_bit, any_passes)

        any_passes = cgutils.alloca_once_value(builder, cgutils.false_bit)
        with builder.if_else(builder.icmp_signed("==", args[3], _I64(FEW_DIGITS))) as branches:
            for branch, length in zip(branches, (FEW_DIGITS, MANY_DIGITS), strict=True):
                with branch:
                    count(length)
        return builder.load(any_passes)

    return types.boolean(*kinds), emit
