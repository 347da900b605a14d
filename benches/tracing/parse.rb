# Parses and pretty-prints sources of RubyGems.
require "digest"
require "pp"
require "ripper"

files = Dir.glob(File.join(RbConfig::CONFIG["rubylibdir"], "rubygems", "*.rb")).sort.first(25)
puts Digest::SHA256.hexdigest(files.map { |file| Ripper.sexp(File.read(file, encoding: "utf-8")).pretty_inspect }.join)
