-- Checks what Neovim highlights with both parsers and the queries on its runtime path.

local TEXT = {
  "subroutine s",
  "  !$ACC PARALLEL LOOP copyin(readonly: grid%rho, & ! why",
  "  !$ACC   flux(1:n)) reduction(max:peak) &",
  "  !$ACC&  asinc(2)",
  "  do i = 1, n",
  "    ! !$acc loop seq",
  "    !$omp barrier",
  "    print *, '!$acc wait'",
  "  end do",
  "  !$acc end parallel loop",
  "  !$acc wait ! for all",
  "  !$acc update host(peak)",
  "end subroutine",
}

--- The last capture of the injected language at the first `word` of a line, which is the one that shows.
---@param line integer
---@param word string
---@return string?
local function shown(line, word)
  local column = assert(TEXT[line]:find(word, 1, true)) - 1
  local captures = vim.treesitter.get_captures_at_pos(0, line - 1, column)
  captures = vim.tbl_filter(function(it) return it.lang == "openacc" end, captures)
  return captures[#captures] and captures[#captures].capture
end

local function test()
  vim.api.nvim_buf_set_lines(0, 0, -1, false, TEXT)
  vim.treesitter.start(0, "fortran")
  local parser = assert(vim.treesitter.get_parser(0, "fortran"))
  parser:parse(true)
  for _, tree in pairs(assert(parser:children().openacc, "nothing was injected"):trees()) do
    assert(not tree:root():has_error(), tree:root():sexpr())
  end
  for _, case in ipairs({
    { 2, "!$ACC", "keyword.directive" },
    { 2, "LOOP", "keyword.directive" },
    { 2, "copyin", "keyword" },
    { 2, "readonly", "keyword.modifier" },
    { 2, "rho", "variable.member" },
    { 3, "flux", "variable" },
    { 3, "1", "number" },
    { 3, "max", "operator" },
    { 4, "asinc", "comment" },
    { 6, "loop" },
    { 7, "barrier" },
    { 8, "wait" },
    { 10, "end", "keyword.directive" },
    { 11, "for", "comment" },
    { 12, "update", "keyword.directive" },
    { 12, "host", "keyword" },
  }) do
    local found = shown(case[1], case[2])
    assert(found == case[3], vim.inspect(case) .. " shows as " .. tostring(found))
  end
end

local passed, reason = xpcall(test, debug.traceback)
io.stderr:write(passed and "\nNeovim's highlights: passed" or reason, "\n")
vim.cmd(passed and "qall!" or "cquit!")
