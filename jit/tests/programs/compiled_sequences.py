# Inline indexing of each kind of sequence, at and past its ends.
from array import array


class Stack(list):
    pass


class Doubled(list):
    def __getitem__(self, index):
        return 2 * list.__getitem__(self, index)


def read(sequence, index):
    try:
        return sequence[index]
    except IndexError:
        return "out"


def write(sequence, index, value):
    try:
        sequence[index] = value
    except (IndexError, ValueError, OverflowError, TypeError) as error:
        return type(error).__name__
    return sequence[index]


def make():
    yield from [[1, 2, 3], [1.5, 2.5], ["a", None], [], Stack([4, 5]), Doubled([6]), (7, 8.5), "xyz", "é!", b"\x00\xff"]
    yield bytearray(b"ab")
    for typecode in "bBhHiId":
        yield array(typecode, [1, 2, 3])


for sequence in make():
    reader = lambda index: sequence[index] if -len(sequence) <= index < len(sequence) else "out"
    for _ in range(20):
        found = [(read(sequence, index), reader(index)) for index in (0, -1, 2, -3, 3, -4, True, 2**40)]
    written = [write(sequence, -1, value) for _ in range(20) for value in (5, 127, 128, -129, 255, 256, 2**31, -1, 0.5)]
    print(found, written[-9:])


def narrow(typecode):
    items, failures = array(typecode, [0, 0]), 0
    for value in list(range(200)) + [255, 256, -1, -128, -129, 2**15, 2**16, 2**31 - 1, 2**31, 2**32, -(2**31)]:
        try:
            items[1] = value
            items[0] = items[-1]
        except OverflowError:
            failures += 1
    return failures, items[0]


print(narrow("b"))


def stack():
    items, total = [], 0
    for i in range(600):
        items.append(i if i < 300 else i * 0.5 if i < 500 else str(i))
        if i % 3 == 0:
            total += len(str(items.pop()))
    return total, len(items), items[-1], items[250]


def words():
    count = 0
    for word in ["a", "ab", "abcdefgh", "abcdefghi", "", "é", "ab" * 200, "a\0"] * 40:
        count += (word == "a") + 2 * (word != "abcdefgh") + 4 * ("abcdefghi" == word) + 8 * (word == word[:] + "")
        count += ord(word[0]) if word else 0
    return count


print(stack(), words())


def with_a_dict():
    total = 0
    for i in range(200):
        items = Stack([i, 1])
        vars(items)["note"] = 2
        total += sum([item for item in items]) + items[0] + items.note
    return total


print(with_a_dict())


def characters(text):
    iterator, seen = iter(text), []
    for character in iterator:
        seen.append(character)
    return len(seen), seen[-3:], list(iterator), len(range(2**62 + len(text))) - 2**62


print([characters(text) for text in ["ab" * 400, "", "xé" * 9, "abc"] * 30][-4:])


def walk(data):
    whole, pairs, held = [byte for byte in data], list(zip(data, [5, 6, 7])), iter(data)
    total = sum(index * (byte ^ other) for index, (byte, other) in enumerate(zip(data, b"\x80\x01\xff")))
    for byte in held:
        if byte == 2 and isinstance(data, bytearray):
            del data[-1]
    if isinstance(data, bytearray):
        data += b"later"
    return whole, pairs, total, next(held, "spent"), [whole[start::-step] for start in (0, 7, 8) for step in (1, 3)]


for turn in range(300):
    walked = [walk(kind(range(turn % 11))) for kind in (bytes, bytearray)]
    if turn > 288:
        print(walked)
