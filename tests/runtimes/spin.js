// Spends its time in one hot function. With an argument, it says so and never ends.
function hotLoop(n) {
  let sum = 0;
  for (let i = 0; i < n; i++) sum = (sum * 31 + i) | 0;
  return sum;
}
for (let round = 0; round < 60 || process.argv[2]; round++) {
  const sum = hotLoop(1e6);
  if (round === 59) console.log(sum);
}
