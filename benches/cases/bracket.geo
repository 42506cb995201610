// An angle bracket in millimetres: a leg on a wall, and an arm with a hole, joined by a fillet.
SetFactory("OpenCASCADE");
Box(1) = {0, 0, 0, 8, 50, 30};
Box(2) = {0, 0, 0, 70, 8, 30};
BooleanUnion(3) = { Volume{1}; Delete; }{ Volume{2}; Delete; };
corner() = Curve In BoundingBox{7.9, 7.9, -1, 8.1, 8.1, 31};
angle() = Fillet{3}{corner()}{6};
Cylinder(10) = {55, -1, 15, 0, 10, 0, 6};
BooleanDifference(11) = { Volume{angle(0)}; Delete; }{ Volume{10}; Delete; };

Physical Volume("steel") = {11};
Physical Surface("wall") = Surface In BoundingBox{-0.1, -1, -1, 0.1, 51, 31};
Physical Surface("bore") = Surface In BoundingBox{48, -1, 8, 62, 9, 22};

Mesh.MeshSizeMax = 5;
Mesh.MeshSizeFromCurvature = 16;
Mesh.ElementOrder = 2;
