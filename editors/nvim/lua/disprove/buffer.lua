-- Turns lenses and inlay hints on and off with the server.

local M = {}

---@param buffer integer
---@return integer
local function fresh_group(buffer)
  return vim.api.nvim_create_augroup("disprove." .. buffer, {})
end

--- Neovim 0.11 asks for lenses only when it is told to.
---@param buffer integer
---@param client vim.lsp.Client
local function refresh_lenses_on_progress(buffer, client)
  vim.api.nvim_create_autocmd({ "LspProgress", "InsertLeave", "TextChanged" }, {
    group = fresh_group(buffer),
    callback = function(event)
      if event.data and event.data.client_id == client.id or event.buf == buffer then
        vim.lsp.codelens.refresh({ bufnr = buffer })
      end
    end,
  })
end

---@param buffer integer
---@param client vim.lsp.Client
function M.attach(buffer, client)
  local options = require("disprove").options
  if options.lenses and vim.lsp.codelens.enable then
    vim.lsp.codelens.enable(true, { bufnr = buffer })
  elseif options.lenses then
    refresh_lenses_on_progress(buffer, client)
  end
  if options.inlay_hints then
    vim.lsp.inlay_hint.enable(true, { bufnr = buffer })
  end
end

---@param buffer integer
function M.detach(buffer)
  vim.api.nvim_del_augroup_by_id(fresh_group(buffer))
  require("disprove.signs").clear(buffer)
end

return M
