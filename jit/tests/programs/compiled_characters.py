# Tests on one character, which compiled code looks up in a table, and the strings for which it may not.
class Odd(str):
    def isdigit(self):
        return "odd"


def classify(c):
    flags = [c.isdigit(), c.isalpha(), c.isalnum(), c.isspace(), c.isupper(), c.islower(), c.isidentifier()]
    flags += [c in "+-*/ \n\x7f\0", c not in "az09é", c in "", c in ("a", "ab", "", "?", "@"), c not in ("é", "~")]
    flags += ["a" <= c <= "z", c < "5", c > "?x", "é" > c, c >= ""]
    if c.isdigit() or c in "xyz":
        flags.append("taken")
    return "".join(str(flag)[0] for flag in flags)


ascii_text = [chr(code) for code in range(128)]
others = ["", "ab", "12", "é", "Ⅻ", "a\n", Odd("1"), Odd("z")]
for texts in [ascii_text * 3, ascii_text + others, others * 30 + ascii_text]:
    results = {text: classify(text) for text in texts}
    print(sorted(set(results.values())), [results[c] for c in "\0?@Az\x7f"])
    print(sum(index * result.count("T") for index, result in enumerate(results.values())))

for item in ["a"] * 200 + [1]:
    try:
        item in "abc" and item < "b"
    except TypeError:
        print("TypeError")


class Word(str):
    pass


def joined_and_recased(text):
    joined, lower, upper = text.join([text, text]), text.lower(), text.upper()
    return type(joined).__name__, len(joined), joined[1], lower == text, isinstance(upper, str), upper[0]


for sample in (b"ab", bytearray(b"ab"), "ab", Word("ab")):
    print({joined_and_recased(sample) for _ in range(300)})
