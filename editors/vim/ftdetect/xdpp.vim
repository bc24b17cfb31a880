autocmd BufRead,BufNewFile *.xdpp setlocal filetype=xdpp
