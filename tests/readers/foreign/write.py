"""Have other programs write the files of this folder. All values are made up.

It needs LibreOffice, GDAL, ImageMagick and Java, and the packages numpy, openpyxl, pyxlsbwriter, pyspark, netCDF4 and
SimpleITK. The tests need none of them.
"""

import datetime
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
CSV = "csv:Text - txt - csv (StarCalc):{},34,{},1,,0,false,true,true"  # with a separator and an encoding, as shown


def workbooks(scratch):
    import openpyxl
    from pyxlsbwriter import XlsbWriter

    columns = {
        "arm": ("General", ["Tromsø", None, "Oslo", None]),
        "mass": ("#,##0.00", [1234.5, 0.25, "n/a", 7]),
        "share": ("0.0%", [0.071, 0.5, 0.25, 0.125]),
        "paid": ("$#,##0.00_);($#,##0.00)", [12.5, -1234.5, 3, 4]),
        "done": ('"TRUE";"TRUE";"FALSE"', [True, False, True, True]),
        "day": ("m/d/yyyy", [datetime.date(2024, 1, day) for day in (5, 13, 31)] + [datetime.date(9999, 12, 31)]),
        "took": ("[h]:mm:ss", [seconds / 86400 for seconds in (300, 108_000, 59, 3661)]),
        "start": ("h:mm AM/PM", [minutes / 1440 for minutes in (0, 570, 720, 1439)]),
        "lap": ("mm:ss", [seconds / 86400 for seconds in (302, 59, 600, 3599)]),
        "twice": ("General", ["=2*1", "=2*2", "=1/0", "=2*4"]),
    }
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.title, sheet["A1"] = "Week 2", "Trial 4"
    for column, (name, (form, values)) in enumerate(columns.items(), 1):
        sheet.cell(3, column, name)
        for row, value in enumerate(values, 4):
            sheet.cell(row, column, value).number_format = form
    sheet.merge_cells("A4:A5")
    sheet.merge_cells("A6:A7")
    hidden = book.create_sheet("Doses")
    for row in ["dose"], [1], [2]:
        hidden.append(row)
    hidden.sheet_state = "hidden"
    book.save(source := scratch / "calc.xlsx")
    kinds = {suffix: suffix for suffix in ("ods", "xls", "xlsx", "xlsm")}
    kinds |= {"csv": CSV.format(44, 76), "cp1252.csv": CSV.format(59, 1), "utf-16.csv": CSV.format(9, 65535)}
    for suffix, kind in kinds.items():
        subprocess.run(["soffice", "--headless", "--convert-to", kind, "--outdir", scratch / "out", source], check=True)
        shutil.move(scratch / "out" / f"calc.{suffix.split('.')[-1]}", HERE / f"calc.{suffix}")
    with XlsbWriter(str(HERE / "binary.xlsb")) as writer:
        writer.add_sheet("Week 2")
        writer.write_sheet([["arm", "mass"], ["Tromsø", 1234.5], ["Oslo", 0.25]])


def spark(scratch):
    from pyspark.ml.linalg import Vectors
    from pyspark.sql import SparkSession

    session = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false").getOrCreate()
    session.conf.set("spark.sql.session.timeZone", "UTC")
    session.conf.set("spark.sql.parquet.int96RebaseModeInWrite", "CORRECTED")
    rows = [
        ("007", "9999-12-31", Vectors.dense([1, 2, 3]), {"b": 2.0, "a": 1.0}),
        ("7", "0001-01-01", Vectors.sparse(3, [2], [5]), {"a": 3.0, "b": 4.0}),
        ("7", "2024-01-31", None, None),
    ]
    table = session.createDataFrame(rows, ["key", "valid_to", "features", "scores"]).coalesce(1)
    table.withColumn("valid_to", table.valid_to.cast("timestamp")).write.parquet(str(scratch / "t"), partitionBy="key")
    for part in (scratch / "t").glob("*/*.parquet"):
        (HERE / "spark" / part.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(part, HERE / "spark" / part.parent.name / "part-0.snappy.parquet")


def netcdf(scratch):
    import netCDF4

    with netCDF4.Dataset(HERE / "netcdf.h5", "w") as file:
        file.createDimension("row", 2)
        file.createDimension("column", 2)
        packed = file.createVariable("cells", "i2", ("row", "column"), fill_value=-999)
        packed.scale_factor, packed.add_offset = 0.5, 100.0
        packed[:] = np.ma.array([[100.5, 0], [99, 120]], mask=[[0, 1], [0, 0]])


def itk(scratch):
    import SimpleITK

    volume = SimpleITK.GetImageFromArray(np.tile(np.float32([3, 0.1, 2, 0.2, 0.3, 1]), (4, 3, 2, 1)), isVector=True)
    volume.SetSpacing((1, 2, 3))
    volume.SetOrigin((10, 20, 30))
    SimpleITK.WriteImage(volume, HERE / "itk.nii.gz")


def pictures(scratch):
    grey, deep = scratch / "grey.pgm", scratch / "deep.ppm"
    grey.write_text("P2 3 2 255 0 51 102 153 204 255\n")
    deep.write_text("P3 2 1 65535 1 2 3 65533 65534 65535\n")
    commands = {
        "grey.png": [grey],
        "grey.jpg": [grey, "-quality", "100"],
        "lzw.tif": [grey, "-compress", "lzw"],
        "palette.png": [grey, "-define", "png:color-type=3"],
        "cmyk.tif": [grey, "-colorspace", "sRGB", "-colorspace", "cmyk"],
        "clear.png": [grey, "-transparent", "black"],
        "turned.tif": [grey, "-rotate", "180", "-orient", "bottom-right"],
        "deep.tif": [deep, "-compress", "zip"],
        "deep.png": [deep],
        "stack.tif": [grey, grey],
    }
    for name, arguments in commands.items():
        subprocess.run(["convert", *arguments, "-strip", name], check=True, cwd=HERE)
    gdal = ["gdal_translate", "--config", "GDAL_PAM_ENABLED", "NO", "-a_nodata", "51", "-ot", "Float32"]
    subprocess.run([*gdal, HERE / "lzw.tif", HERE / "gdal.tif"], check=True)


if __name__ == "__main__":
    for write in workbooks, spark, netcdf, itk, pictures:
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder))
