module kubefake/tools/catalog

go 1.23
