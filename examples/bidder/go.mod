module example.com/bidder

go 1.24
