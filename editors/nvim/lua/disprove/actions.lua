-- The editor's half of the server's commands.

local M = {}

---@class disprove.Subject
---@field uri? string
---@field line? integer From 0.
---@field longer? boolean

---@class disprove.DebugBuild
---@field program string
---@field arguments string[]
---@field folder string
---@field gdbArguments string[]

---@param message string
function M.warn(message)
  vim.notify("disprove: " .. message, vim.log.levels.WARN)
end

---@param buffer integer
---@param command string
---@param subject disprove.Subject
---@param on_result? fun(result: any)
function M.execute(buffer, command, subject, on_result)
  local client = vim.lsp.get_clients({ name = "disprove", bufnr = buffer })[1]
  if not client then
    return M.warn("not running for this file. :checkhealth disprove says why")
  end
  local params = { command = command, arguments = next(subject) and { subject } or {} }
  client:request("workspace/executeCommand", params, function(failure, result)
    if failure then
      M.warn(failure.message)
    elseif on_result then
      on_result(result)
    end
  end, buffer)
end

--- The server edits the file's buffer, and we write it.
---@param result { uri: string }
local function save(result)
  vim.api.nvim_buf_call(vim.uri_to_bufnr(result.uri), function()
    vim.cmd("silent update")
  end)
end

---@param buffer integer
---@param subject disprove.Subject
function M.add_test(buffer, subject)
  M.execute(buffer, "disprove.addTest", subject, save)
end

---@param buffer integer
---@param subject disprove.Subject
function M.write_driver(buffer, subject)
  M.execute(buffer, "disprove.writeDriver", subject, save)
end

---@param buffer integer
---@param subject disprove.Subject
function M.debug(buffer, subject)
  if vim.fn.executable("gdb") == 0 then
    return M.warn("gdb was not found. Install it to debug a failure")
  end
  ---@param build disprove.DebugBuild
  M.execute(buffer, "disprove.debug", subject, function(build)
    vim.cmd("botright new")
    local gdb = vim.list_extend({ "gdb" }, build.gdbArguments)
    vim.fn.jobstart(gdb, { term = true, cwd = build.folder })
    vim.cmd.startinsert()
  end)
end

return M
