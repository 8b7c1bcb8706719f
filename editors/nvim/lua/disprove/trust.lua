-- The projects whose code may run. Each is an empty marker file, so two Neovims never overwrite each other.
-- Neovim's own :trust list cannot be read without a prompt, and it would also allow the folder's exrc.

local M = {}

---@param root string
---@return string
local function marker(root)
  local name = vim.fn.sha256(vim.uv.fs_realpath(root) or root)
  return vim.fs.joinpath(vim.fn.stdpath("state") --[[@as string]], "disprove", "trusted", name)
end

--- The project that a buffer's file is in, or else its folder.
---@param buffer integer
---@return string
function M.root(buffer)
  local markers = { "disprove.toml", ".git", "compile_commands.json", "compile_flags.txt" }
  local folder = vim.fs.dirname(vim.api.nvim_buf_get_name(buffer))
  local nearest = vim.fs.find(markers, { path = folder, upward = true, stop = vim.uv.os_homedir() })[1]
  return nearest and vim.fs.dirname(nearest) or folder
end

---@param root string
---@return boolean
function M.has(root)
  return vim.uv.fs_stat(marker(root)) ~= nil
end

---@param root string
function M.grant(root)
  vim.fn.mkdir(vim.fs.dirname(marker(root)), "p")
  vim.fn.writefile({}, marker(root))
end

---@param root string
function M.revoke(root)
  vim.fn.delete(marker(root))
end

return M
