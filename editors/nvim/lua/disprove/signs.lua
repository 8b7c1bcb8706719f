-- A sign on each function, and the dimming of unreached lines, from the server's disprove/status.

local M = {}

---@class disprove.FunctionStatus
---@field name string
---@field line integer From 0.
---@field mark "proved"|"violated"|"open"|"checking"|"unchecked"
---@field summary string

---@class disprove.FileStatus
---@field uri string
---@field checking boolean
---@field functions disprove.FunctionStatus[]
---@field unreached? integer[] Lines, from 0.

local namespace = vim.api.nvim_create_namespace("disprove.signs")
local dimming = vim.api.nvim_create_namespace("disprove.unreached")

local marks = {
  { name = "violated", group = "DisproveViolated", like = "DiagnosticError" },
  { name = "proved", group = "DisproveProved", like = "DiagnosticOk" },
  { name = "open", group = "DisproveOpen", like = "DiagnosticWarn" },
  { name = "checking", group = "DisproveChecking", like = "Comment" },
}

for _, mark in ipairs(marks) do
  vim.api.nvim_set_hl(0, mark.group, { link = mark.like, default = true })
end
vim.api.nvim_set_hl(0, "DisproveUnreached", { link = "DiagnosticUnnecessary", default = true })

--- Calls `visit` for each mark that has a sign, with the functions that bear it.
---@param buffer integer
---@param visit fun(text: string, group: string, functions: disprove.FunctionStatus[])
local function each_mark(buffer, visit)
  local status = vim.b[buffer].disprove_status ---@type disprove.FileStatus?
  for _, mark in ipairs(marks) do
    local text = require("disprove").options.signs[mark.name]
    local functions = vim.tbl_filter(function(entry)
      return entry.mark == mark.name
    end, status and status.functions or {})
    if text and #functions > 0 then
      visit(text, mark.group, functions)
    end
  end
end

---@param buffer integer
function M.clear(buffer)
  vim.b[buffer].disprove_status = nil
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  vim.api.nvim_buf_clear_namespace(buffer, dimming, 0, -1)
end

---@param status disprove.FileStatus
function M.show(status)
  local buffer = vim.iter(vim.api.nvim_list_bufs()):find(function(candidate)
    return vim.api.nvim_buf_is_loaded(candidate)
      and vim.api.nvim_buf_get_name(candidate) == vim.uri_to_fname(status.uri)
  end)
  if not buffer then
    return
  end
  M.clear(buffer)
  vim.b[buffer].disprove_status = status
  each_mark(buffer, function(text, group, functions)
    for _, entry in ipairs(functions) do
      -- Below diagnostics' signs. The buffer may have lost lines since the server wrote this.
      local sign = { sign_text = text, sign_hl_group = group, priority = 9, strict = false }
      vim.api.nvim_buf_set_extmark(buffer, namespace, entry.line, 0, sign)
    end
  end)
  for _, line in ipairs(require("disprove").options.dim_unreached and status.unreached or {}) do
    local dimmed = { end_row = line + 1, hl_group = "DisproveUnreached", priority = 140, strict = false }
    vim.api.nvim_buf_set_extmark(buffer, dimming, line, 0, dimmed)
  end
  vim.cmd.redrawstatus({ bang = true })
end

---@param buffer integer
---@return string
function M.counts(buffer)
  local counts = {}
  each_mark(buffer, function(text, _, functions)
    table.insert(counts, text .. #functions)
  end)
  return table.concat(counts, " ")
end

return M
