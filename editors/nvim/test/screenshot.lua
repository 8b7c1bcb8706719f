-- The configuration that scripts/screenshots shows.

vim.opt.runtimepath:prepend(vim.env.PLUGIN)
vim.o.termguicolors = true
vim.o.number = true
vim.o.signcolumn = "yes"
vim.o.winborder = "rounded"
vim.o.statusline = " %t%=%{v:lua.require'disprove'.status()} "
vim.diagnostic.config({ virtual_text = true })
require("disprove").setup({ server = vim.env.DISPROVE_SERVER })
vim.api.nvim_set_hl(0, "LspCodeLens", { link = "Comment" })
vim.api.nvim_set_hl(0, "LspInlayHint", { link = "Comment" })
vim.keymap.set("n", "K", function()
  vim.lsp.buf.hover({ anchor_bias = "below" })
end)
