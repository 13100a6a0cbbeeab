module example.com/adexp

go 1.24
