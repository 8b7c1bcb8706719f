-- :Disprove

local actions = require("disprove.actions")
local server = require("disprove.server")
local trust = require("disprove.trust")

local M = {}

local scopes = {
  ["function"] = "disprove.checkFunction",
  longer = "disprove.checkFunction",
  file = "disprove.checkFile",
  workspace = "disprove.checkWorkspace",
}

---@return disprove.Subject
local function cursor()
  return { uri = vim.uri_from_bufnr(0), line = vim.fn.line(".") - 1 }
end

---@type table<string, fun(buffer: integer, argument?: string)>
local subcommands = {}

function subcommands.check(buffer, scope)
  local command = scopes[scope or "file"]
  if not command then
    return actions.warn("check takes function, longer, file or workspace")
  end
  -- Checks read the file on disk.
  if server.is_c(buffer) then
    vim.cmd("silent update")
  end
  actions.execute(buffer, command, vim.tbl_extend("force", cursor(), { longer = scope == "longer" }))
end

function subcommands.cancel()
  for _, client in ipairs(vim.lsp.get_clients({ name = "disprove" })) do
    client:exec_cmd({ title = "Cancel", command = "disprove.cancel" })
  end
end

function subcommands.test(buffer)
  actions.add_test(buffer, cursor())
end

function subcommands.debug(buffer)
  actions.debug(buffer, cursor())
end

function subcommands.trust(buffer)
  if not server.is_c(buffer) then
    return actions.warn("open one of the project's C files first")
  end
  local root = trust.root(buffer)
  trust.grant(root)
  vim.notify("disprove: trusting " .. vim.fn.fnamemodify(root, ":~"))
  server.attach_all(root)
end

function subcommands.untrust(buffer)
  local root = trust.root(buffer)
  trust.revoke(root)
  for _, client in ipairs(vim.lsp.get_clients({ name = "disprove" })) do
    if client.root_dir == root then
      client:stop()
    end
  end
end

---@param words string[]
function M.run(words)
  local subcommand = subcommands[words[1] or "check"]
  if not subcommand then
    return actions.warn(("%s is not one of %s"):format(words[1], table.concat(M.complete("", ""), ", ")))
  end
  subcommand(vim.api.nvim_get_current_buf(), words[2])
end

---@param typed string
---@param line string
---@return string[]
function M.complete(typed, line)
  local first = line:match("Disprove%s+(%S+)%s")
  local choices = vim.tbl_keys(not first and subcommands or first == "check" and scopes or {})
  table.sort(choices)
  return vim.tbl_filter(function(choice)
    return vim.startswith(choice, typed)
  end, choices)
end

return M
