<?php
// Indexes the identifiers in PHP's own headers, and pairs each of the commonest with the one most like it.
$counts = [];
foreach (glob(dirname(PHP_BINARY, 2) . '/include/php/{Zend,main}/*.h', GLOB_BRACE) as $file) {
    preg_match_all('/[A-Za-z_]\w{5,}/', file_get_contents($file), $matches);
    foreach ($matches[0] as $word) $counts[$word] = ($counts[$word] ?? 0) + 1;
}
uksort($counts, fn($a, $b) => [$counts[$b], $a] <=> [$counts[$a], $b]);
$words = array_slice(array_keys($counts), 0, 600);

function distance(string $a, string $b): int {
    $row = range(0, strlen($b));
    for ($i = 1; $i <= strlen($a); $i++) {
        [$diagonal, $row[0]] = [$row[0], $i];
        for ($j = 1; $j <= strlen($b); $j++) {
            [$diagonal, $row[$j]] = [$row[$j], min($row[$j] + 1, $row[$j - 1] + 1, $diagonal + ($a[$i - 1] === $b[$j - 1] ? 0 : 1))];
        }
    }
    return $row[strlen($b)];
}

$nearest = [];
foreach ($words as $word) {
    $distances = array_map(fn($other) => $other === $word ? PHP_INT_MAX : distance($word, $other), $words);
    $nearest[$word] = $words[array_search(min($distances), $distances)];
}
echo count($nearest), ' ', md5(json_encode($nearest)), "\n";
