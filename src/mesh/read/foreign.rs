//! Formats that are not read, each with a way to convert it.

use memchr::memmem;
use std::path::Path;

enum Signature {
    /// The first bytes.
    Magic(&'static [u8]),
    /// How the text starts, in lower case.
    Opening(&'static str),
    /// How one of the first lines starts.
    Line(&'static str),
    /// An element of an XML file.
    Tag(&'static str),
    /// A name within an HDF5 file.
    Hdf5(&'static [u8]),
}

use Signature::{Hdf5, Line, Magic, Opening, Tag};

struct ForeignFormat {
    /// With its article.
    name: &'static str,
    signatures: &'static [Signature],
    endings: &'static [&'static str],
    /// `FILE` stands for its name.
    conversion: &'static str,
}

const HDF5: &[u8] = b"\x89HDF\r\n\x1a\n";
const MESHIO: &str = "convert it with `meshio convert FILE mesh.vtu`, after `pip install meshio`";
const MESHIO_WITH_HDF5: &str =
    "convert it with `meshio convert FILE mesh.vtu`, after `pip install meshio h5py netCDF4`";
const GMSH: &str = "convert it with `gmsh FILE -save -o mesh.msh`";
const GMSH_MESHES: &str = "it holds a shape and no mesh, so mesh it with `gmsh -3 -order 2 FILE -o mesh.msh`";
const EXPORT_STEP: &str = "it holds a shape and no mesh, so export it as STEP, and mesh that with `gmsh -3 -order 2 part.step -o mesh.msh`";
const BLENDER: &str = "open it in Blender, and export it as OBJ";
const PARAVIEW: &str = "open it in ParaView, apply Merge Blocks if it has blocks, and save it as .vtu";

const fn format(
    name: &'static str,
    signatures: &'static [Signature],
    endings: &'static [&'static str],
    conversion: &'static str,
) -> ForeignFormat {
    ForeignFormat { name, signatures, endings, conversion }
}

const FORMATS: &[ForeignFormat] = &[
    format(
        "an Exodus",
        &[Magic(b"CDF\x01"), Magic(b"CDF\x02"), Magic(b"CDF\x05"), Hdf5(b"num_el_blk")],
        &["e", "exo", "ex2", "exii", "g", "gen"],
        "convert it with `meshio convert -i exodus FILE mesh.vtu`, after `pip install meshio netCDF4`",
    ),
    format("a MED", &[Hdf5(b"ENS_MAA")], &["med", "rmed"], GMSH),
    format("a CGNS", &[Hdf5(b"CGNSLibraryVersion"), Magic(b"\xC0\xA8\xA3\xA9ADF")], &["cgns"], GMSH),
    format("a VTKHDF", &[Hdf5(b"VTKHDF")], &["vtkhdf"], PARAVIEW),
    format("a MOAB", &[Hdf5(b"tstt")], &["h5m"], MESHIO_WITH_HDF5),
    format(
        "an HDF5",
        &[Magic(HDF5)],
        &[],
        "if an XDMF file describes it, convert that with `meshio convert mesh.xdmf mesh.vtu`, after `pip install meshio h5py`",
    ),
    format("an XDMF", &[Tag("<xdmf")], &["xdmf", "xmf"], MESHIO_WITH_HDF5),
    format("a DOLFIN XML", &[Tag("<dolfin")], &[], MESHIO),
    format(
        "an FEBio",
        &[Tag("<febio_spec")],
        &["feb"],
        "open it in FEBio Studio, and export the mesh as VTK",
    ),
    format(
        "an ANSYS .cdb",
        &[Line("/com,ansys"), Line("/prep7"), Line("nblock,")],
        &["cdb"],
        "convert it with `python -c \"import mapdl_archive; mapdl_archive.Archive('FILE').grid.save('mesh.vtu')\"`, after `pip install mapdl-archive pyvista`",
    ),
    format(
        "an LS-DYNA keyword",
        &[Line("*keyword"), Line("*element_solid"), Line("*element_shell")],
        &["k", "key", "dyn"],
        "convert it with `python -c \"import lsdyna_mesh_reader as k; k.Deck('FILE').to_grid().save('mesh.vtu')\"`, after `pip install lsdyna-mesh-reader pyvista`",
    ),
    format("an I-DEAS universal (UNV)", &[Opening("-1\n"), Opening("-1\r"), Opening("-1 ")], &["unv"], GMSH),
    format("a STEP", &[Opening("iso-10303-21")], &["step", "stp"], GMSH_MESHES),
    format(
        "an IGES",
        &[Line("1h,,1h;"), Line(",,31hopen cascade")],
        &["iges", "igs"],
        "it holds faces and no mesh, so sew and mesh them with `gmsh -3 -order 2 FILE -setnumber Geometry.OCCSewFaces 1 -setnumber Geometry.OCCMakeSolids 1 -o mesh.msh`",
    ),
    format(
        "an Open CASCADE BREP",
        &[Line("cascade topology"), Opening("dbrep_drawableshape")],
        &["brep"],
        GMSH_MESHES,
    ),
    format("a Gmsh geometry", &[Line("setfactory("), Line("point(")], &["geo"], GMSH_MESHES),
    format(
        "a CAD",
        &[],
        &["sldprt", "sldasm", "x_t", "x_b", "sat", "ipt", "catpart", "prt", "f3d", "fcstd", "3dm"],
        EXPORT_STEP,
    ),
    format("a glTF", &[Magic(b"glTF")], &["gltf", "glb"], BLENDER),
    format("an FBX", &[Magic(b"Kaydara FBX"), Opening("; fbx")], &["fbx"], BLENDER),
    format("a USD", &[Magic(b"PXR-USDC"), Opening("#usda")], &["usd", "usda", "usdc", "usdz"], BLENDER),
    format("a Blender", &[Magic(b"BLENDER")], &["blend"], BLENDER),
    format("a COLLADA", &[Tag("<collada")], &["dae"], "open it in MeshLab, and export it as OBJ"),
    format("a 3MF", &[], &["3mf"], "open it in a slicer, and export it as STL"),
    format(
        "an MFEM",
        &[Opening("mfem mesh"), Opening("mfem nc mesh"), Opening("mfem nurbs"), Opening("mfem inline")],
        &[],
        "write it as VTK, with `Mesh::PrintVTK` or MFEM's mesh-explorer",
    ),
    format(
        "a COMSOL",
        &[Line("# created by comsol"), Line("# major & minor version")],
        &["mphtxt", "mphbin", "mph"],
        "export the mesh from COMSOL as a NASTRAN file",
    ),
    format(
        "a CalculiX results",
        &[Opening("1c\n"), Opening("1c\r")],
        &["frd"],
        "give the .inp file that it came from",
    ),
    format("an Abaqus database", &[], &["odb", "cae"], "write an .inp file from Abaqus/CAE"),
    format("an OFF", &[Opening("off\n"), Opening("off\r"), Opening("off ")], &["off"], MESHIO),
    format(
        "a Fluent",
        &[Opening("(0 "), Opening("(1 "), Opening("(2 ")],
        &["cas"],
        "export it from Fluent as Nastran or CGNS",
    ),
    format("an SU2", &[Line("ndime=")], &["su2"], MESHIO),
    format("a Tecplot", &[Line("variables =")], &["tec"], MESHIO),
    format("a Kratos", &[Line("begin modelpartdata")], &["mdpa"], MESHIO),
    format("an AVS UCD", &[], &["avs"], MESHIO),
    format("a FLAC3D", &[], &["f3grid"], MESHIO),
    format("a Gambit neutral", &[Opening("control info")], &["neu"], PARAVIEW),
    format("an EnSight", &[Line("type: ensight"), Line("type:  ensight")], &["case"], PARAVIEW),
    format("a Hermes mesh3d", &[], &["mesh3d"], "convert it with `sfepy-convert FILE mesh.vtk`"),
    format(
        "a compressed",
        &[
            Magic(b"PK\x03\x04"),
            Magic(b"\xFD7zXZ"),
            Magic(b"BZh9"),
            Magic(b"\x28\xB5\x2F\xFD"),
            Magic(b"7z\xBC\xAF"),
        ],
        &[],
        "unpack it first, or compress it with gzip",
    ),
];

impl ForeignFormat {
    fn refusal(&self, path: &Path) -> String {
        let conversion = self.conversion.replace("FILE", &path.to_string_lossy());
        format!("this is {} file, which cannot be read; {conversion}", self.name)
    }
}

fn with_ending(path: &Path) -> Option<&'static ForeignFormat> {
    let ending = path.extension()?.to_str()?.to_lowercase();
    FORMATS.iter().find(|format| format.endings.contains(&ending.as_str()))
}

/// The refusal of a file that is plainly of another format. `head` is its first text, trimmed and in lower case.
pub fn by_content(path: &Path, bytes: &[u8], head: &str) -> Option<String> {
    let matches = |signature: &Signature| match *signature {
        Magic(magic) => bytes.starts_with(magic),
        Opening(opening) => head.starts_with(opening),
        Line(start) => head.lines().any(|line| line.trim_start().starts_with(start)),
        Tag(tag) => head.starts_with('<') && head.contains(tag),
        Hdf5(name) => bytes.starts_with(HDF5) && memmem::find(bytes, name).is_some(),
    };
    let format = FORMATS.iter().find(|format| format.signatures.iter().any(matches))?;
    // A container with no ending of its own holds many formats, which only their endings tell apart.
    let is_container =
        [HDF5, b"PK"].iter().any(|magic| bytes.starts_with(magic)) && format.endings.is_empty();
    Some(with_ending(path).filter(|_| is_container).unwrap_or(format).refusal(path))
}

pub fn by_ending(path: &Path) -> Option<String> {
    with_ending(path).map(|format| format.refusal(path))
}
