local sum = 0
for i = 1, 3e7 do sum = (sum * 31 + i) % 65536 end
print(sum)
