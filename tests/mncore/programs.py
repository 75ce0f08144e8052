"""MN-Core 2 programs and their results, for the emulator's tests and as seeds for fuzzing."""

PE = "n0c0b0m0p0"

# An opcode, two long words in, the long word out, and the four flags.
INSTRUCTIONS = [
    ("iadd", "7fffffff00000001", "0000000100000002", "8000000000000003", 3),
    ("uiadd", "ffffffff7fffffff", "0000000100000001", "0000000080000000", 3),
    ("ladd", "00000000ffffffff", "0000000000000001", "0000000100000000", 15),
    ("ssub", "0001000200030004", "0002000200020002", "ffff000000010002", 7),
    ("ilsr", "8000000080000000", "0000000400000024", "f8000000ffffffff", 0),
    ("uilsr", "8000000080000000", "0000004400000024", "0800000000000000", 3),
    ("ibsl", "8000000112345678", "0000000100000028", "0000000334567812", 0),
    ("imin", "ffffffff00000005", "0000000100000001", "ffffffff00000001", 12),
    ("uimin", "ffffffff00000005", "0000000100000005", "0000000100000005", 3),
    ("ipackbit", "0000000100000001", "8000000000000000", "0000000300000002", 3),
    ("fmax", "80000000bf800000", "00000000bf000000", "80000000bf000000", 12),
    ("frelu", "bf8000003f800000", "4000000040000000", "8000000040000000", 3),
    ("flreluo", "bf8000003f800000", "4100000041000000", "3f80000041000000", 3),
    ("ffloor", "bf00000040200000", None, "bf80000040000000", 0),
    ("ffloor", "3f000000c0200000", None, "00000000c0400000", 0),
    ("fftoi", "c02000007f800000", None, "fffffffe7fffffff", 0),
    ("ufftoi", "c02000004f000000", None, "0000000280000000", 0),
    ("frsqrt", "3f800000c0000000", None, "3f7c00003f340000", 12),
    ("fvadd", "3f8000003f800000", "bf800000c0000000", "00000000bf800000", 12),
    ("fvpassa", "0000004280000000", None, "0000000000000000", 15),
    ("dvadd", "3ff0000000000000", "4000000000000000", "4008000000000000", 15),
    ("hvmulr", "3e004000c1004200", "4000400040004000", "40004200c3004400", 13),
]

MASKS = f"""d set $lm0 4 s0_1s1_0s0_0s1_1
    ipassa $lm0v $omr1
    imm i"7" $lr0v/$imr1
    iinc/0110 $aluf $ls0v
    d getd $lr0{PE} 4
    d getd $ls0{PE} 2
    imm i"4" $t
    lpassa $lmt2 $ln0
    d getd $ln0{PE} 1"""

TRANSFERS = """d set $lr0n3c0b5m3p1 1 l2a
    l1bmd $lr0v $lb0
    l2bmd $lb0 $lc0
    mvd/n256 $lc0 $p0@1
    d getd $p877n1 1
    mvp/n64 $p832@1 $d1000000@2
    mvp/n64 $d1000000@2 $p0@0
    mvb/n64 $p0@0 $lc512
    l2bmb $lc512 $lb512
    l1bmp $lb556 $ls0v
    d getd $ls2n1c1b2m9p3 1
    l1bmrliadd $ls2 $lbi
    l1bmm $lbi $lm0
    d getd $lm0n2c0b0m0p0 1
    lpassa $peid $nowrite
    msl $aluf $ln0
    d getd $ln0n0c0b0m2p0 1"""
