-- Read by vim.lsp.enable("disprove").

---@type vim.lsp.Config
return {
  cmd = function(dispatchers, config)
    return require("disprove.server").start(dispatchers, config)
  end,
  -- Neovim takes every .h file for C++. root_dir turns real C++ away.
  filetypes = { "c", "cpp" },
  root_dir = function(buffer, on_dir)
    require("disprove.server").root_dir(buffer, on_dir)
  end,
  capabilities = { experimental = { disprove = true } },
  handlers = {
    ["disprove/status"] = function(_, status)
      require("disprove.signs").show(status)
    end,
  },
  commands = {
    ["disprove.addTest"] = function(command, context)
      require("disprove.actions").add_test(context.bufnr, command.arguments[1])
    end,
    ["disprove.writeDriver"] = function(command, context)
      require("disprove.actions").write_driver(context.bufnr, command.arguments[1])
    end,
    ["disprove.debug"] = function(command, context)
      require("disprove.actions").debug(context.bufnr, command.arguments[1])
    end,
  },
}
