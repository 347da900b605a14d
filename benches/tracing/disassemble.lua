-- Disassembles LuaJIT's own executable with LuaJIT's own disassembler.
local disassembler = require("jit.dis_x64")
local bit = require("bit")

local file = assert(io.open("/proc/self/exe", "rb"))
local code = file:read("*a"):sub(0x10000, 0x70000)
local hash = 0
for _ = 1, 2 do
  disassembler.disass(code, 0, function(line)
    for i = 1, #line do hash = bit.tobit(bit.rol(hash, 5) + line:byte(i)) end
  end)
end
print(bit.tohex(hash))
