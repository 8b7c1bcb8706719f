if vim.g.loaded_disprove or vim.fn.has("nvim-0.11") == 0 then
  return
end
vim.g.loaded_disprove = true

vim.api.nvim_create_user_command("Disprove", function(call)
  require("disprove.command").run(call.fargs)
end, {
  nargs = "*",
  desc = "Check C code, or act on a failure",
  complete = function(typed, line)
    return require("disprove.command").complete(typed, line)
  end,
})

-- Not on_attach, which a user's own configuration would replace.
vim.api.nvim_create_autocmd({ "LspAttach", "LspDetach" }, {
  group = vim.api.nvim_create_augroup("disprove", {}),
  callback = function(event)
    local client = vim.lsp.get_client_by_id(event.data.client_id)
    if client and client.name == "disprove" then
      local buffer = require("disprove.buffer")
      local change = event.event == "LspAttach" and buffer.attach or buffer.detach
      change(event.buf, client)
    end
  end,
})

-- Neovim shows a server's progress nowhere by itself. The signs tell that of a single file.
vim.api.nvim_create_autocmd("LspProgress", {
  group = "disprove",
  callback = function(event)
    local token, step = event.data.params.token, event.data.params.value
    if vim.startswith(tostring(token), "disprove/workspace/") and step.message then
      vim.api.nvim_echo({ { "disprove: checking the workspace, " .. step.message } }, false, {})
    end
  end,
})
