def hot_loop(n):
    total = 0
    for i in range(n):
        total = (total * 31 + i) & 0xFFFF
    return total


print(sum(hot_loop(1000) for _ in range(2000)))
