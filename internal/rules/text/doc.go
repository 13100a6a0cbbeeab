// Package text holds the rules about strings and bytes: joining, formatting, converting, splitting,
// comparing and matching them.
package text
