/* Lua at searching: backtracking, a priority queue, dynamic programming, memoised recursion and a serialiser. */
#include <lauxlib.h>
#include <lualib.h>
#include "../benchmarks/workload.h"

static const char program[] =
    "local function queens(n, row, columns, rising, falling)\n"
    "  if row == n then return 1 end\n"
    "  local found, free = 0, ~(columns | rising | falling) & (1 << n) - 1\n"
    "  while free ~= 0 do\n"
    "    local bit = free & -free\n"
    "    found, free = found + queens(n, row + 1, columns | bit, (rising | bit) << 1, (falling | bit) >> 1), free ~ bit\n"
    "  end\n"
    "  return found\n"
    "end\n"
    "local function cheapest(size, seed)\n"
    "  local queue, done = {{cost = 0, at = 0}}, {}\n"
    "  while true do\n"
    "    local best = table.remove(queue)\n"
    "    if best.at == size * size - 1 then return best.cost end\n"
    "    for _, step in ipairs(done[best.at] and {} or {1, size}) do\n"
    "      local at, place = best.at + step, #queue + 1\n"
    "      local cost = best.cost + (at * seed + at // 3) % 9\n"
    "      while place > 1 and queue[place - 1].cost < cost do place = place - 1 end\n"
    "      if at < size * size then table.insert(queue, place, {cost = cost, at = at}) end\n"
    "    end\n"
    "    done[best.at] = true\n"
    "  end\n"
    "end\n"
    "local function distance(a, b)\n"
    "  local row = {}\n"
    "  for j = 0, #b do row[j] = j end\n"
    "  for i = 1, #a do\n"
    "    local corner = row[0]\n"
    "    row[0] = i\n"
    "    for j = 1, #b do\n"
    "      corner, row[j] = row[j], math.min(row[j] + 1, row[j - 1] + 1, corner + (a:byte(i) == b:byte(j) and 0 or 1))\n"
    "    end\n"
    "  end\n"
    "  return row[#b]\n"
    "end\n"
    "local function serialise(value)\n"
    "  if type(value) ~= 'table' then return ('%q'):format(value) end\n"
    "  local parts = {}\n"
    "  for i, item in ipairs(value) do parts[i] = serialise(item) end\n"
    "  return '{' .. table.concat(parts, ',') .. '}'\n"
    "end\n"
    "function round(seed)\n"
    "  local ways = setmetatable({[0] = 1, 1}, {__index = function(t, n) t[n] = t[n - 1] + t[n - 2] % 977 return t[n] end})\n"
    "  local text = serialise{queens(6, 0, 0, 0, 0), {cheapest(9, seed), ways[40 + seed % 20]}, 'n' .. seed * 7919}\n"
    "  return serialise(load('return ' .. text)()) .. distance(text, text:reverse())\n"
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
        sum = mix_bytes(sum, result, size);
        lua_pop(lua, 1);
    }
    return report(sum);
}
