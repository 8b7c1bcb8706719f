-- Finds the server, and starts it for trusted projects only.

local trust = require("disprove.trust")

local M = {}

--- The user's choice, else the one on PATH, else one that was built beside this plugin.
---@return string? program
---@return string? problem Why there is none, and what to do.
function M.program()
  local named = require("disprove").options.server
  if named then
    local path = vim.fn.exepath(vim.fs.normalize(named))
    local version = path ~= "" and vim.system({ path, "--version" }):wait(10000).stdout or ""
    if vim.startswith(version, "disprove ") then
      return path
    end
    local wanted = path == "" and "a program" or "disprove"
    return nil, ('the option `server` is "%s", which is not %s. Correct it or remove it'):format(named, wanted)
  end
  -- The plugin is part of a release's archive, or of the source.
  local top = vim.fs.joinpath(debug.getinfo(1, "S").source:sub(2), "../../../../..")
  local candidates = { "disprove", "~/.cargo/bin/disprove", top .. "/disprove", top .. "/target/release/disprove" }
  for _, candidate in ipairs(candidates) do
    local path = vim.fn.exepath(vim.fs.normalize(candidate))
    if path ~= "" then
      return path
    end
  end
  return nil,
    "the disprove program was not found. Put it on your PATH, "
      .. "or give its path: require('disprove').setup({ server = ... })"
end

---@return table<string, string>
function M.environment()
  local model = require("disprove").options.model or {}
  local key = model.api_key
  return {
    DISPROVE_BASE_URL = model.base_url,
    DISPROVE_MODEL = model.name,
    DISPROVE_API_KEY = type(key) == "function" and key() or key,
  }
end

---@param dispatchers vim.lsp.rpc.Dispatchers
---@param config? vim.lsp.ClientConfig Neovim 0.11.0 does not pass it.
---@return vim.lsp.rpc.PublicClient
function M.start(dispatchers, config)
  local environment = vim.tbl_extend("force", config and config.cmd_env or {}, M.environment())
  return vim.lsp.rpc.start({ assert(M.program()), "lsp" }, dispatchers, { env = environment })
end

---@param buffer integer
---@return boolean
function M.is_c(buffer)
  local name, filetype = vim.api.nvim_buf_get_name(buffer), vim.bo[buffer].filetype
  return vim.startswith(name, "/") and (filetype == "c" or filetype == "cpp" and vim.endswith(name, ".h"))
end

--- Neovim starts the server only if this calls `on_dir`.
---@param buffer integer
---@param on_dir fun(root: string)
function M.root_dir(buffer, on_dir)
  if not M.is_c(buffer) then
    return
  end
  local root = trust.root(buffer)
  if not trust.has(root) then
    -- A header alone may well be a library's, or C++.
    if vim.bo[buffer].filetype == "c" then
      local name = vim.fn.fnamemodify(root, ":t")
      -- After Neovim's own message about the file, or the two would need a key press.
      vim.schedule(function()
        vim.notify_once(("disprove: use :Disprove trust to check %s. Checks run its code."):format(name))
      end)
    end
    return
  end
  local _, problem = M.program()
  if problem then
    vim.notify_once("disprove: " .. problem, vim.log.levels.WARN)
  else
    on_dir(root)
  end
end

--- Attaches the C files of a project that are open already.
---@param root string
function M.attach_all(root)
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    if vim.api.nvim_buf_is_loaded(buffer) and M.is_c(buffer) and trust.root(buffer) == root then
      M.root_dir(buffer, function()
        local config = vim.tbl_extend("force", vim.lsp.config.disprove, { name = "disprove", root_dir = root })
        vim.lsp.start(config, { bufnr = buffer })
      end)
    end
  end
end

return M
