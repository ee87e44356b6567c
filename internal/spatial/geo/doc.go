// Package geo holds validated shapes, exact predicates and distances.
//
// A [Geometry] is what is stored, and an [Area] is what is searched or fenced.
// Both are immutable.
//
// Two models meet here. Points, lines and polygons lie in the plane of
// longitude and latitude, which repeats every 360°. Their edges are straight in
// that plane, and each coordinate stands for the shortest decimal that prints
// it, so a point typed on a border is on it. Every decision about them reduces
// to comparisons and to the exact predicates of exact.go. Circles, buffers and
// distances lie on a sphere, where [Origin] measures to those same edges.
//
// A parsed shape has two forms: a tree of nodes that mirrors the GeoJSON, for
// output, and a flat, indexed figure over the same coordinates, for predicates.
package geo
