local M = {}

---@class disprove.Model
---@field base_url? string
---@field name? string
---@field api_key? string|fun(): string Asked for each time the server starts.

---@class disprove.Options
---@field server? string The disprove program.
---@field lenses? boolean
---@field inlay_hints? boolean
---@field dim_unreached? boolean
---@field signs? table<string, string|false> The text for each mark.
---@field model? disprove.Model
---@field settings? table<string, any> The server's, spelled as in its config.toml.

---@type disprove.Options
M.options = {
  lenses = true,
  inlay_hints = true,
  dim_unreached = true,
  signs = { proved = "✓", violated = "✗", open = "○", checking = "…" },
  model = {},
}

--- Optional: vim.lsp.enable("disprove") alone gives the defaults. A later call changes `settings` at once.
---@param options? disprove.Options
function M.setup(options)
  M.options = vim.tbl_deep_extend("force", M.options, options or {})
  if M.options.settings then
    local settings = { disprove = M.options.settings }
    vim.lsp.config("disprove", { settings = settings })
    for _, client in ipairs(vim.lsp.get_clients({ name = "disprove" })) do
      client.settings = settings
      client:notify("workspace/didChangeConfiguration", { settings = settings })
    end
  end
  vim.lsp.enable("disprove")
end

--- Counts for a status line, such as "✗1 ✓3".
---@param buffer? integer
---@return string
function M.status(buffer)
  return require("disprove.signs").counts(buffer or 0)
end

return M
