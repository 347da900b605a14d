#!/usr/bin/env escript
%% Compiles modules of the standard library, each in a process of its own.
main(_) ->
    Parent = self(),
    Modules = ["lists", "maps", "sets", "queue", "gb_trees"],
    Compile = fun(Module) ->
        Source = filename:join([code:lib_dir(stdlib), "src", Module ++ ".erl"]),
        {ok, _, Beam} = compile:file(Source, [binary, deterministic]),
        Parent ! {Module, beam_lib:md5(Beam)}
    end,
    [spawn_link(fun() -> Compile(Module) end) || Module <- Modules],
    [receive {Module, {ok, {_, Hash}}} -> io:format("~s ~s~n", [Module, binary:encode_hex(Hash)]) end || Module <- Modules].
