from sweep import sweep


class Shown:
    def __repr__(self):
        return "répr"

    def __str__(self):
        return "str"


NUMBERS = [0, -7, True, 1234567, -(10**22), 0.0, -0.0, 0.5, 2.5, -1234.5678, 1e-5, 0.0001, 1e16, 999999.5, 1e100, -0.001]
VALUES = NUMBERS + [float("inf"), float("nan"), "", "héllo", None]

sweep({"format": lambda value, start, end: format(value, start + end)}, VALUES, ["", "+", "#", "012", "*^13", "=+9", "<05", "z", ",", "012,", "#014_"], ["", "d", "x", "b", "f", ".0f", ".2F", "e", ".0E", "g", ".3", ".1%", ".30g", "s"])
sweep({"odd specs": format}, [65, 1.5, "ab"], ["c", "5c", "n", ".", ",_", "5.2.1", "é>4", " ", "0", ".0", "#.0", "99999999999999999999", "X", "o"])
sweep({"%": lambda value, flags, code: f"[%{flags}{code}]" % (value,)}, VALUES + [Shown()], ["", "7", "-7", "+07", " ", "#", ".3", "#09.4"], "sradxXofeg")
sweep({"% operands": lambda template, values: template % values}, ["", "%", "%%", "%s", "%s %s", "%(a)s", "%(a", "%*d", "%.*f", "%c", "%q", "%ld", b"%s|%d", b"%c%r", b"%(a)5b"], [(), 65, "é", (3, 4), (-3, 4), {"a": 1}, {b"a": b"x"}, [1], (b"a", 1)])
templates = ["{}", "{}{}{}{}", "{1}{0!r}", "{0}{}", "{}{0}", "{k[a]}", "{k[b]}", "{2[0]}", "{0.real}", "{q}", "{{}}", "{", "}", "{0", "{:{w}}"]
templates += ["{!a:>{w}}", "{1!x}", "{0:{w:{w}}}", "{0.}", "{2[0]x}", "{s!s}{s!r}{s!a}", "{k:5}"]
sweep({"str.format": lambda template: template.format(1, "é", [7], k={"a": 2}, w=4, s=Shown())}, templates)
print("{a}-{b}".format_map({"a": 1, "b": [2]}), f"{3.14159:{8}.{3}} {'x'!r:>5} {255:#06x} {Shown()!a}")

cycle = [1]
cycle += [cycle, {"self": cycle}, (cycle,)]
print(cycle, (), (1,), set(), {1}, frozenset(), frozenset([2]), range(3), range(1, 9, 2), slice(None, 2), {1: 2}.items())
sweep({"repr": repr, "ascii": ascii}, ["it's", 'say "hi"', "'\"", "\0\x7f\x80\xa0\xad é \u2028 \U0001f600\t\n\\", b"'\xff", bytearray(b"\"'")])
