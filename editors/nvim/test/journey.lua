-- A user's first session. tests/disprove/lsp/neovim.rs runs it in a project that holds month.c:
--   nvim --clean --headless -n -l journey.lua PLUGIN SERVER

local plugin, server = arg[1], arg[2]

---@param awaited string
---@param is_so fun(): any
local function wait_until(awaited, is_so)
  assert(vim.wait(180000, function()
    return is_so() and true or false
  end, 20), "it never happened that " .. awaited)
end

---@param buffer integer
---@return string
local function text_of(buffer)
  return table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, false), "\n")
end

---@param buffer integer
---@return string
local function signs_in(buffer)
  local namespace = vim.api.nvim_create_namespace("disprove.signs")
  local marks = vim.api.nvim_buf_get_extmarks(buffer, namespace, 0, -1, { details = true })
  return vim.iter(marks):map(function(mark)
    return vim.trim(mark[4].sign_text) .. mark[2] + 1
  end):join(" ")
end

---@return boolean
local function test_passes()
  local sanitizers = { "-fsanitize=address,undefined", "-fno-sanitize-recover=all" }
  local build = vim.system({ "cc", sanitizers[1], sanitizers[2], "disprove-tests/month_test.c" }):wait()
  assert(build.code == 0, build.stderr)
  return vim.system({ "./a.out" }):wait().code == 0
end

local notices = {} ---@type string[]
---@diagnostic disable-next-line: duplicate-set-field
vim.notify = function(message)
  table.insert(notices, message)
end

---@param words string
---@return boolean
local function was_told(words)
  return table.concat(notices, "\n"):find(words, 1, true) ~= nil
end

vim.env.PATH = vim.fs.dirname(server) .. ":" .. vim.env.PATH
vim.opt.runtimepath:prepend(plugin)
vim.cmd.runtime("plugin/disprove.lua")
vim.lsp.config("disprove", { settings = { disprove = { timeout = 120 } } })
vim.lsp.enable("disprove")

-- Nothing starts before the project is trusted.
vim.cmd.edit("month.c")
local source, window = vim.api.nvim_get_current_buf(), vim.api.nvim_get_current_win()
wait_until("it asks for trust", function()
  return was_told(":Disprove trust")
end)
assert(#vim.lsp.get_clients({ _uninitialized = true }) == 0)
vim.cmd("Disprove trust")

-- The failure shows as a sign, a diagnostic, a lens, an inlay hint and a hover.
vim.cmd("silent write")
wait_until("both functions have their signs", function()
  return signs_in(source) == "✗3 ✓8"
end)
local diagnostics = vim.diagnostic.get(source)
assert(#diagnostics == 1 and diagnostics[1].lnum == 4 and diagnostics[1].col == 11, vim.inspect(diagnostics))
assert(require("disprove").status() == "✗1 ✓1")
wait_until("the lens shows", function()
  local lenses = vim.lsp.codelens.get(vim.lsp.codelens.enable and { bufnr = source } or source)
  return vim.inspect(lenses):find("fails for month = 12")
end)
wait_until("the inlay hint shows", function()
  return vim.inspect(vim.lsp.inlay_hint.get({ bufnr = source })):find('"= 12"')
end)
vim.api.nvim_win_set_cursor(window, { 5, 12 })
vim.lsp.buf.hover()
wait_until("the hover shows the input", function()
  local float = vim.b[source].lsp_floating_preview
  return float and text_of(vim.api.nvim_win_get_buf(float)):find("int month = 12")
end)

-- gdb stops on the line.
vim.cmd("Disprove debug")
wait_until("gdb shows the failing line", function()
  return vim.bo.buftype == "terminal" and text_of(0):find("days_in %(month=12%).*return days%[month%]")
end)
vim.cmd("stopinsert | bwipeout!")
vim.api.nvim_set_current_win(window)

-- The code action writes a test that fails, and the command does not add it twice.
vim.lsp.buf.code_action({
  apply = true,
  filter = function(action)
    return action.title == "Add failing input to a test"
  end,
})
wait_until("the test is written and shown", function()
  return vim.fn.getfsize("disprove-tests/month_test.c") > 0 and text_of(0):find("days_in%(12%);")
end)
assert(not test_passes())
vim.cmd.buffer(source)
vim.cmd("Disprove test")
wait_until("it says that the input is there", function()
  return vim.fn.execute("messages"):find("already has this input") or was_told("already has this input")
end)
wait_until("the test is shown again", function()
  return vim.api.nvim_get_current_buf() ~= source
end)

-- The fix clears the diagnostic, proves the function and passes the test.
vim.cmd.buffer(source)
vim.cmd([[silent 5s/days\[month\]/days[month - 1]/ | silent write]])
wait_until("both functions are proved", function()
  return signs_in(source) == "✓3 ✓8" and #vim.diagnostic.get(source) == 0
end)
assert(test_passes())

vim.cmd("Disprove check workspace")
wait_until("the check of the workspace ends", function()
  local ending = "checked 1 file: 0 errors, 0 hints, 2 functions proved."
  return vim.fn.execute("messages"):find(ending, 1, true) or was_told(ending)
end)

-- With no prover, the line that no run reaches is dimmed.
require("disprove").setup({ settings = { branches = { "search" }, timeout = 4 } })
vim.api.nvim_buf_set_lines(source, 8, 9, false, { "    if (n % 10u > 9)", "        return 0;", "    return n / 2;" })
vim.cmd("silent write")
wait_until("the line is dimmed", function()
  local dimmed = vim.api.nvim_buf_get_extmarks(source, vim.api.nvim_create_namespace("disprove.unreached"), 0, -1, {})
  return #dimmed == 1 and dimmed[1][2] == 9
end)

-- A checked fix is shown, and applied when the user agrees.
require("disprove").setup({ settings = { branches = { "bmc", "scale", "search" }, timeout = 120 } })
local previous = vim.api.nvim_get_current_buf()
vim.fn.writefile({ "unsigned share(unsigned n) {", "  return 100 / n;", "}" }, "share.c")
vim.cmd.edit("share.c")
wait_until("the new file fails", function()
  return #vim.diagnostic.get(0) == 1
end)
local preview
vim.ui.select = function(choices, options, choose)
  preview = options.prompt
  choose(choices[1])
end
vim.api.nvim_win_set_cursor(0, { 2, 10 })
vim.lsp.buf.code_action({
  apply = true,
  filter = function(action)
    return action.title == "Find a checked fix"
  end,
})
wait_until("the fix is in the buffer", function()
  return text_of(0):find("  if (n == 0) return 0;\n  return 100 / n;", 1, true)
end)
assert(preview:find("Fix (proved)", 1, true) and preview:find("+  if (n == 0)", 1, true), preview)
vim.cmd("silent write")
wait_until("the fixed function is proved", function()
  return signs_in(vim.api.nvim_get_current_buf()) == "✓1"
end)
vim.cmd.buffer(previous)

vim.cmd("silent checkhealth disprove")
wait_until("the health report is written", function()
  return text_of(0):find("is trusted") and text_of(0):find("the server is")
end)

-- A wrong path is named.
for path, wanted in pairs({ ["/bin/true"] = "disprove", ["./missing"] = "a program" }) do
  require("disprove").setup({ server = path })
  require("disprove.server").attach_all(require("disprove.trust").root(source))
  assert(was_told(('`server` is "%s", which is not %s'):format(path, wanted)), vim.inspect(notices))
end

-- Neovim can die of SIGPIPE if it still writes to a server while it exits.
vim.lsp.enable("disprove", false)
for _, client in ipairs(vim.lsp.get_clients()) do
  client:stop()
end
vim.wait(30000, function()
  return #vim.lsp.get_clients() == 0
end)
vim.cmd("qall!")
