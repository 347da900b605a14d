<?php
function hot_loop($n) {
    $sum = 0;
    for ($i = 0; $i < $n; $i++) $sum = ($sum * 31 + $i) & 0xffff;
    return $sum;
}
echo hot_loop(100000000), "\n";
