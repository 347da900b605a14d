def hot_loop(n)
  sum = i = 0
  while i < n
    sum = (sum * 31 + i) & 0xffff
    i += 1
  end
  sum
end
puts 50_000.times.sum { hot_loop(1000) }
