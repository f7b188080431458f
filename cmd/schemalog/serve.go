package main

type serveCommand struct {
	Log logFlags `embed:""`
}
