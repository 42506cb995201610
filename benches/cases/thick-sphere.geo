// An eighth of a hollow sphere with radii of 1 m and 2 m.
SetFactory("OpenCASCADE");
Sphere(1) = {0, 0, 0, 2, 0, Pi/2, Pi/2};
Sphere(2) = {0, 0, 0, 1, 0, Pi/2, Pi/2};
BooleanDifference(3) = { Volume{1}; Delete; }{ Volume{2}; Delete; };

Physical Volume("wall") = {3};
Physical Surface("cavity") = Surface In BoundingBox{-0.1, -0.1, -0.1, 1.1, 1.1, 1.1};

Mesh.MeshSizeMax = 0.2;
Mesh.ElementOrder = 2;
