-- :checkhealth disprove

local server = require("disprove.server")
local trust = require("disprove.trust")

local M = {}

local function check_tools()
  local program, problem = server.program()
  if not program then
    return vim.health.error(problem)
  end
  vim.health.ok("the server is " .. program)
  local doctor = vim.system({ program, "doctor" }, { text = true, env = server.environment() }):wait(60000)
  local report = doctor.code == 0 and vim.health.ok or vim.health.warn
  report("disprove doctor:\n" .. vim.trim(doctor.stdout .. doctor.stderr))
  if vim.fn.executable("gdb") == 0 then
    vim.health.warn("gdb was not found", "Install it for :Disprove debug")
  end
end

local function check_projects()
  local roots = {} ---@type table<string, true>
  for _, buffer in ipairs(vim.tbl_filter(server.is_c, vim.api.nvim_list_bufs())) do
    roots[trust.root(buffer)] = true
  end
  for root in vim.spairs(roots) do
    if trust.has(root) then
      vim.health.ok(root .. " is trusted")
    else
      vim.health.warn(root .. " is not trusted, so it is not checked", "Run :Disprove trust in one of its files")
    end
  end
end

function M.check()
  vim.health.start("disprove")
  if vim.fn.has("nvim-0.11") == 0 then
    return vim.health.error("Neovim 0.11 or later is needed")
  end
  if vim.lsp.is_enabled and not vim.lsp.is_enabled("disprove") then
    vim.health.warn("disprove is not enabled", 'Add vim.lsp.enable("disprove") to your configuration')
  end
  check_tools()
  check_projects()
end

return M
