// Package io holds the rules about files, connections and HTTP.
package io
