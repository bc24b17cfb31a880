-- Edits policy.xdpp through Neovim's own client, and writes what it saw to seen.json.
local seen = {}

local function diagnostics(code)
  local function has_it()
    local first = vim.diagnostic.get(0)[1]
    return (first and (first.code or first.user_data.lsp.code)) == code
  end
  assert(vim.wait(30000, has_it, 10), "no " .. tostring(code) .. vim.inspect(vim.diagnostic.get(0)))
  return vim.diagnostic.get(0)
end

local function attached()
  return (vim.lsp.get_clients or vim.lsp.get_active_clients)()[1]
end

local function ask(method, word, others)
  assert(vim.fn.search(word, "cw") > 0, word)
  local params = vim.lsp.util.make_position_params(0, attached().offset_encoding)
  params = vim.tbl_extend("force", params, others or {})
  local _, answer = next(assert(vim.lsp.buf_request_sync(0, "textDocument/" .. method, params, 30000)))
  return assert(answer.result, vim.inspect(answer))
end

local function edit()
  local fault = diagnostics("E0201")[1]
  seen.marked = vim.fn.getline(fault.lnum + 1):sub(fault.col + 1, fault.end_col)
  seen.offers = vim.tbl_map(function(item) return item.label end, ask("completion", "ofice"))
  vim.cmd("%s/ofice/office/")
  diagnostics(nil)
  repeat
    seen.hover = ask("hover", "in \\zsoffice").contents.value
  until not seen.hover:find("still being worked out")
  seen.definition = ask("definition", "in \\zsoffice").range.start.line
  local encoding = attached().offset_encoding
  vim.lsp.util.apply_workspace_edit(ask("rename", "office", { newName = "staff" }), encoding)
  local options = { tabSize = 2, insertSpaces = true }
  local edits = ask("formatting", "staff", { options = options })
  vim.lsp.util.apply_text_edits(edits, vim.api.nvim_get_current_buf(), encoding)
  seen.syntax = vim.b.current_syntax
  vim.cmd("write")
end

seen.failure = select(2, pcall(edit))
vim.fn.writefile({ vim.fn.json_encode(seen) }, "seen.json")
vim.cmd("qall!")
