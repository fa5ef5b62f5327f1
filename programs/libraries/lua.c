/* The lua-src crate's Lua 5.4: closures, tables, strings, patterns, coroutines, errors and the collector. */
#include <lauxlib.h>
#include <lualib.h>
#include "../benchmarks/workload.h"

static const char program[] =
    "local function tree(depth) return depth == 0 and {} or {tree(depth - 1), tree(depth - 1)} end\n"
    "local function count(t) return t[1] and 1 + count(t[1]) + count(t[2]) or 1 end\n"
    "local Vector = {}\n"
    "Vector.__index = Vector\n"
    "Vector.__add = function(a, b) return setmetatable({x = a.x + b.x, y = a.y + b.y}, Vector) end\n"
    "function Vector:length() return math.sqrt(self.x ^ 2 + self.y ^ 2) end\n"
    "local function primes(limit)\n"
    "  return coroutine.wrap(function()\n"
    "    local crossed = {}\n"
    "    for n = 2, limit do\n"
    "      if not crossed[n] then\n"
    "        coroutine.yield(n)\n"
    "        for multiple = n * n, limit, n do crossed[multiple] = true end\n"
    "      end\n"
    "    end\n"
    "  end)\n"
    "end\n"
    "function round(seed)\n"
    "  local words, sum = {}, 0\n"
    "  for prime in primes(400) do\n"
    "    seed = (seed * 6364136223846793005 + prime) >> 3\n"
    "    words[#words + 1] = string.format('%s%x', string.char(97 + seed % 26), seed % 65521)\n"
    "  end\n"
    "  table.sort(words)\n"
    "  local text = table.concat(words, ' '):gsub('(%a)(%d+)', '%2%1'):upper()\n"
    "  for digits in text:gmatch('%d+') do sum = sum + tonumber(digits) end\n"
    "  local at = setmetatable({x = 0.0, y = 0.0}, Vector)\n"
    "  for i = 1, 100 do at = at + {x = math.sin(i), y = math.log(i) / 3} end\n"
    "  local _, failure = pcall(function() return words.missing.field end)\n"
    "  local bytes = string.pack('<i8d', seed, 0.1)\n"
    "  return ('%d %d %.10g %s %s %d'):format(sum, count(tree(7)), at:length(), text:sub(1, 24),\n"
    "    failure:match('attempt.*'), string.unpack('<i4', bytes, 3))\n"
    "end\n";

int main(int argc, char **argv) {
    uint32_t sum = 0;
    lua_State *lua = luaL_newstate();
    luaL_openlibs(lua);
    if (luaL_dostring(lua, program)) return puts(lua_tostring(lua, -1)), 1;
    for (int r = rounds(argc, argv); r > 0; r--) {
        size_t size;
        lua_getglobal(lua, "round");
        lua_pushinteger(lua, r);
        lua_call(lua, 1, 1);
        const char *result = lua_tolstring(lua, -1, &size);
        if (r == 1) puts(result);
        sum = mix_bytes(sum, result, size);
        lua_pop(lua, 1);
    }
    lua_close(lua);
    return report(sum);
}
