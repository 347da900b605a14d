#!/usr/bin/env escript
-module(spin).
-mode(compile).
-export([main/1]).

main(_) -> io:format("~p~n", [hot_loop(100000000, 0)]).

hot_loop(0, Sum) -> Sum;
hot_loop(I, Sum) -> hot_loop(I - 1, (Sum * 31 + I) band 16#ffff).
