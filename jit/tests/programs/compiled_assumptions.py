# Each assumption breaks while code that relies on it is running, often several frames deep.
STEP = 1


def step():
    return STEP


def rebinding_a_global():
    global STEP, step
    total = 0
    for i in range(600):
        total += step()
        if i == 200:
            STEP = 2.5
        if i == 400:
            step = lambda: -1
    return total


def shadowing_a_builtin():
    global len
    total = 0
    for i in range(400):
        total += len("abc")
        if i == 250:
            len = lambda text: 100
    del len
    return total + len("abc")


class Base:
    scale = 2

    def __init__(self):
        self.x = 1

    def get(self):
        return self.x * self.scale


class Derived(Base):
    pass


def changing_classes():
    item, total = Derived(), 0
    for i in range(1000):
        total += item.get()
        if i == 200:
            Base.scale = 3
        elif i == 350:
            Derived.scale = 5
        elif i == 500:
            item.scale = 7
        elif i == 650:
            Derived.get = lambda self: 1000
        elif i == 800:
            del Derived.get
            item.x = 0.5
        elif i == 900:
            Base.x = property(lambda self: 11)
    del Base.x
    return total


class Node:
    def __init__(self, link):
        self.link = link
        self.weight = 1


def disturb(node, i):
    if i == 300:
        node.link.extra = 4
        node.link.weight = "heavy"


def reshaping_behind_a_call():
    node, seen = Node(Node(None)), []
    for i in range(400):
        link = node.link
        before = link.weight
        [disturb][0](node, i)
        if before != link.weight:
            seen.append((i, before, link.weight, link.extra))
    return seen


def aliased_lists():
    total = 0
    for i in range(400):
        first = [1, 2, 3]
        second = first if i % 100 == 99 else [4, 5, 6]
        total += first[0]
        second[0] = 0.25
        total += first[0] + second[0]
    return total


def descend(depth):
    global STEP
    if depth == 0:
        STEP = 7
        return 0
    before = STEP
    return descend(depth - 1) + before + STEP


def varying_result(i):
    for _ in range(2):
        if i == 250:
            return None
        if i > 300:
            return i + 0.5
    return i


def widening_returns():
    return sum([varying_result(i) or 0 for i in range(400)])


def raising_after_a_change(depth):
    global STEP
    if depth == 0:
        STEP = "gone"
        raise KeyError(depth)
    try:
        return STEP + raising_after_a_change(depth - 1)
    except KeyError:
        if depth < 60:
            raise
        return 0


def suspended(node):
    link = node.link
    while True:
        yield link.weight


def reshaping_behind_a_yield():
    node = Node(Node(None))
    weights, total = suspended(node), 0
    for i in range(400):
        total += next(weights)
        if i == 300:
            del node.link.link
            node.link.weight = 0.125
    return total


print(rebinding_a_global(), shadowing_a_builtin(), changing_classes(), reshaping_behind_a_call(), aliased_lists())
print(descend(100), widening_returns(), raising_after_a_change(80), reshaping_behind_a_yield())
