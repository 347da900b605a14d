# Loaded by `jitscope record`. Under --yjit-perf, YJIT announces its map on standard output as it starts, and that
# stream is the program's. So YJIT is held back at boot, and started from here with the announcement taken out.

RubyVM::YJIT.singleton_class.prepend(Module.new do
  def enable(...)
    return super if enabled?

    begin
      descriptor = IO.for_fd(1, "w", autoclose: false)
      original = descriptor.dup
    rescue SystemCallError
      return super
    end
    reader, writer = IO.pipe(binmode: true)
    begin
      descriptor.reopen(writer)
      super
    ensure
      descriptor.reopen(original)
      # Another thread may have printed meanwhile.
      caught = reader.read_nonblock(1 << 20, exception: false)
      original.binmode.write(caught.sub(/YJIT perf map: .*\n/, "")) if caught.is_a?(String)
      original.autoclose = true
      [original, reader, writer].each(&:close)
    end
  end
end)
